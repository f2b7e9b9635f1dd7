package specfile

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/refit-project/refit/internal/base/excerpt"
	"github.com/refit-project/refit/spec"
)

const (
	maxGitURLBytes = 1000
	maxGitRefBytes = 250

	gitURLForms = "write https://HOST/PATH, ssh://USER@HOST/PATH, USER@HOST:PATH or an absolute path"
	noPassword  = "the file lands in Temporal's history, so leave that out, and give the worker a credential helper or an SSH key"
)

var (
	gitSchemes = []string{"https", "http", "ssh", "git", "file"}
	// A second colon would name a remote helper, such as ext::, which runs a command.
	scpLike         = regexp.MustCompile(`^(\w[\w.-]*@)?(\w[\w.-]*|\[[0-9a-fA-F:]+\]):[^:-]`)
	scpWithPassword = regexp.MustCompile(`^[^/@]*:[^/]*@`)
	// What git check-ref-format refuses, and what would be an option or a refspec.
	badRef = regexp.MustCompile(`^[-+/.]|[\s\pC~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$|^@$`)
)

func (d *decoder) validateSource(u spec.Upgrade) {
	s := u.Source
	if _, written := d.lines["source.git"]; s.Git == "" && !written {
		if s.Ref != "" {
			d.invalid("source.git", "missing; name the repository that source.ref is in")
		}
		return
	}
	if problem := gitURLProblem(s.Git); problem != "" {
		d.invalid("source.git", "%s", problem)
	}
	switch {
	case s.Ref == "": // not HEAD by default, or a CI variable that isn't set would choose that
		d.invalid("source.ref", "missing; name a branch, tag or commit")
	case len(s.Ref) > maxGitRefBytes || badRef.MatchString(s.Ref):
		d.invalid("source.ref", "%s is not the name of a branch, tag or commit", excerpt.Quoted(s.Ref))
	}
	if s.Dir != "" && !filepath.IsLocal(s.Dir) {
		d.invalid("source.dir", "%s is not in the repository; with source.git, write a path from its top", excerpt.Quoted(s.Dir))
		return
	}
	for _, step := range placedSteps(u) {
		if t := step.Terraform; t != nil && t.Dir != "" && (filepath.IsAbs(t.Dir) || !filepath.IsLocal(filepath.Join(s.Dir, t.Dir))) {
			d.invalid(step.path+".terraform.dir", "%s is not in the repository, so source.git would not pin it; write a path from source.dir", excerpt.Quoted(t.Dir))
		}
	}
}

// gitURLProblem never quotes the URL, which may hold a password.
func gitURLProblem(address string) string {
	switch {
	case address == "":
		return "empty; " + gitURLForms
	case len(address) > maxGitURLBytes:
		return "too long for the URL of a repository; " + gitURLForms
	case strings.ContainsFunc(address, unicode.IsControl):
		return "has a control character; remove it"
	case filepath.IsAbs(address):
		return ""
	case strings.Contains(address, "://"):
		return fullURLProblem(address)
	case scpWithPassword.MatchString(address):
		return "has a password in it; " + noPassword
	case !scpLike.MatchString(address):
		return "not the URL of a repository; " + gitURLForms
	}
	return ""
}

func fullURLProblem(address string) string {
	u, err := url.Parse(address)
	if err != nil || !slices.Contains(gitSchemes, u.Scheme) || !strings.HasPrefix(address, u.Scheme+"://") ||
		u.Host == "" && u.Scheme != "file" || strings.HasPrefix(u.Host, "-") || strings.HasPrefix(u.User.Username(), "-") {
		return "not the URL of a repository; " + gitURLForms
	}
	switch _, hasPassword := u.User.Password(); {
	case hasPassword:
		return "has a password in it; " + noPassword
	case u.User != nil && u.Scheme != "ssh":
		return "has a user in it, which can be a token; " + noPassword
	case strings.ContainsAny(address, "?#"):
		return "has a ? or a #; put the branch, tag or commit in source.ref, and the folder in source.dir"
	}
	return ""
}
