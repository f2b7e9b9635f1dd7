// Package docs checks the repository's Markdown pages.
package docs

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

var repo = os.DirFS("../..")

type page struct{ links, anchors []string }

func TestRelativeLinksResolve(t *testing.T) {
	pages := readPages(t)
	for name, p := range pages {
		for _, link := range p.links {
			if err := resolve(pages, name, link); err != nil {
				t.Errorf("%s links to %s: %v", name, link, err)
			}
		}
		if path.Dir(name) == "docs" && !slices.Contains(pages["README.md"].links, name) {
			t.Errorf("README.md doesn't link to %s", name)
		}
	}
}

func resolve(pages map[string]page, from, link string) error {
	to, err := url.Parse(link)
	if err != nil || to.IsAbs() {
		return err
	}
	file := from
	if to.Path != "" {
		file = path.Join(path.Dir(from), to.Path)
	}
	if _, err := fs.Stat(repo, file); err != nil {
		return err
	}
	if to.Fragment != "" && !slices.Contains(pages[file].anchors, to.Fragment) {
		return fmt.Errorf("the anchors of %s are %v", file, pages[file].anchors)
	}
	return nil
}

func readPages(t *testing.T) map[string]page {
	t.Helper()
	pages := map[string]page{}
	err := fs.WalkDir(repo, ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case e.IsDir() && name != "." && (strings.HasPrefix(e.Name(), ".") || slices.Contains([]string{"bin", "dist", "platform"}, name)):
			return fs.SkipDir // not ours
		case path.Ext(name) != ".md":
			return nil
		}
		source, err := fs.ReadFile(repo, name)
		pages[name] = parse(source)
		return err
	})
	if err != nil || len(pages["README.md"].links) == 0 {
		t.Fatalf("read %d pages, and no links in README.md: %v", len(pages), err)
	}
	return pages
}

// GitHub drops these from a heading, turns spaces into hyphens, and numbers repeats.
var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

func parse(source []byte) (p page) {
	repeats := map[string]int{}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // this returns no error
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			title := strings.ToLower(string(node.Lines().Value(source)))
			anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-")
			if repeats[anchor]++; repeats[anchor] > 1 {
				anchor = fmt.Sprint(anchor, "-", repeats[anchor]-1)
			}
			p.anchors = append(p.anchors, anchor)
		}
		return ast.WalkContinue, nil
	})
	return p
}
