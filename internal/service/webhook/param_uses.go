package webhook

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/spec/specfile"
)

const allowedFields = "a version, revision, source.ref, vars, values, an approval's message, an image's tag or a command's argument"

// A sender's param may stand in these fields. Any other is refused, so a new field is safe until it is listed.
var openFields = []string{
	"version", "revision",
	"steps[].approval.message", "steps[].eachMinor.via",
	"steps[].terraform.vars", "steps[].terraform.expect.controlPlaneVersion",
	"steps[].helm.releases[].values", "steps[].helm.releases[].version",
}

// A sender's param may be the version of these kinds of step. A gate or a command must not be skipped that way.
var openToHops = []string{"terraform", "nodes", "helm"}

var (
	// ${{ version }} has been parsed as a version, and commands are told it anyway.
	openToVersion = regexp.MustCompile(`\.env$|\.checks\[\]\.(resource\.expr|prometheus\.query)$`)
	// The presets download their programs from these.
	programSource = regexp.MustCompile(`\.env\.(KUBE_BINARIES|KUBEADM_PATCHES|RELEASES_URL)$`)
	imageField    = regexp.MustCompile(`\.(job|systemUpgrade)\.image$`)
	beforeTag     = regexp.MustCompile(`[:@][^/]*$`)
	ownRef        = regexp.MustCompile(`^refs/(heads|tags)/`)
)

// checkParamUses refuses a file that would let a sender choose more than what to upgrade to.
func checkParamUses(t specfile.Template, sources map[string]string) error {
	for _, use := range t.Uses {
		if _, fromSender := sources[use.Param]; fromSender && !isAllowedUse(use, t.Defaults) {
			return fmt.Errorf("line %d: the sender's param %s changes %s, and may stand only in %s; write that field out", use.Line, use.Param, use.Path, allowedFields)
		}
	}
	return nil
}

func isAllowedUse(use specfile.ParamUse, u spec.Upgrade) bool {
	switch field := use.Field(); {
	case slices.Contains(openFields, field):
		return true
	case field == "steps[].version": // a low one has the step skipped
		var i int
		_, err := fmt.Sscanf(use.Path, "steps[%d]", &i)
		return err == nil && slices.Contains(openToHops, u.Steps[i].Kind())
	case field == "source.ref": // refs/pull and its like have the commits of forks
		return !strings.HasPrefix(use.Before, "refs/") || ownRef.MatchString(use.Before)
	case imageField.MatchString(field):
		return beforeTag.MatchString(use.Before) && !strings.Contains(use.After, "/")
	case use.InCommand():
		return isArgument(use.Earlier, use.Before)
	default:
		return use.AsVersion && openToVersion.MatchString(field) && !programSource.MatchString(use.Path)
	}
}

var (
	// These run what their arguments name. The second kind first takes a folder or a host.
	launcher     = regexp.MustCompile(`^((ba|da|a|k|z)?sh|busybox|env|eval|exec|command|sudo|doas|nohup|nice|time|timeout|setsid|xargs|nsenter|python[0-9.]*|perl|ruby|node|if|then|else|do)$`)
	farLauncher  = regexp.MustCompile(`^(chroot|ssh|flock|su)$`)
	ownOperand   = regexp.MustCompile(`^([0-9]|\w+=)`)
	scriptFlag   = regexp.MustCompile(`^-[a-z]*c$|^--$`)
	commandStart = regexp.MustCompile("(?s)^.*[;|&(`\n]")
)

// isArgument reports whether the file has named the program that runs by the time that the param comes.
func isArgument(earlier []string, before string) bool {
	if len(earlier) == 0 {
		return false
	}
	if program := path.Base(earlier[0]); !launcher.MatchString(program) && !farLauncher.MatchString(program) {
		return true
	}
	// The param's own word may be a script, in which only the last command counts.
	own := commandStart.ReplaceAllString(before, "")
	if own != before {
		earlier = nil
	}
	words := strings.Fields(own + "param")
	return namesProgram(slices.Concat(earlier, words[:len(words)-1]))
}

func namesProgram(words []string) bool {
	awaitsPlace := false
	for i, word := range words {
		afterOption := i > 0 && strings.HasPrefix(words[i-1], "-") && !scriptFlag.MatchString(words[i-1])
		switch name := path.Base(word); {
		case launcher.MatchString(name), strings.HasPrefix(word, "-"):
		case farLauncher.MatchString(name):
			awaitsPlace = true
		case awaitsPlace && !afterOption:
			awaitsPlace = false
		case awaitsPlace, ownOperand.MatchString(word), afterOption && !strings.ContainsAny(word, "./"):
		default:
			return true
		}
	}
	return false
}
