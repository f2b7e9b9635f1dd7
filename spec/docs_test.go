package spec

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var yamlBlock = regexp.MustCompile("(?ms)^ *```ya?ml\n(.*?)^ *```")

func TestDocumentedFilesDecode(t *testing.T) {
	repo, decoded := os.DirFS(".."), 0
	check := func(name, text string) {
		decoded++
		_, err := Decode([]byte(text))
		if strings.Contains(text, "\nkind: Webhook") {
			_, err = DecodeWebhook([]byte(text))
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	err := fs.WalkDir(repo, ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		top, _, _ := strings.Cut(name, "/")
		if e.IsDir() && top != "." && top != "docs" && top != "examples" {
			return fs.SkipDir
		}
		isPage := name == "README.md" || top == "docs" && path.Ext(name) == ".md"
		isExample := top == "examples" && strings.HasPrefix(e.Name(), "upgrade") && path.Ext(name) == ".yaml"
		if !isPage && !isExample {
			return nil
		}
		data, err := fs.ReadFile(repo, name)
		if isExample {
			check(name, string(data))
			return err
		}
		for _, block := range yamlBlock.FindAllStringSubmatch(string(data), -1) {
			if strings.Contains(block[1], "apiVersion: refit/") {
				check(name, block[1])
			}
		}
		return err
	})
	if err != nil || decoded == 0 {
		t.Fatalf("decoded %d files: %v", decoded, err)
	}
}
