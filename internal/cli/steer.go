package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/refit-project/refit/internal/base/text"
	"github.com/refit-project/refit/internal/cli/session"
	"github.com/refit-project/refit/internal/view"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/starter"
)

// steered is what became of a verb.
type steered struct {
	Cluster string `json:"cluster"`
	// Outcome is taken, queued, refused or unknown.
	Outcome  string         `json:"outcome"`
	Decision *spec.Decision `json:"decision,omitempty"`
	Message  string         `json:"message,omitempty"`
}

func steerCommands() []*cobra.Command {
	return []*cobra.Command{
		steerCommand(spec.VerbPause, "Bring an upgrade to rest at its next safe point, holding no node"),
		steerCommand(spec.VerbResume, "Let a paused upgrade go on"),
		steerCommand(spec.VerbApprove, "Answer the open question: go on"),
		steerCommand(spec.VerbReject, "Answer the open question: end the upgrade and clean up"),
		steerCommand(spec.VerbRetry, "Answer the open question: try what failed again"),
		steerCommand(spec.VerbSkip, "Answer the open question: go on without what failed. With no --id, end a soak early"),
	}
}

func isAnswer(verb spec.Verb) bool { return verb != spec.VerbPause && verb != spec.VerbResume }

func steerCommand(verb spec.Verb, short string) *cobra.Command {
	var steer spec.Steer
	cmd := &cobra.Command{
		Use:   string(verb) + " CLUSTER",
		Short: short,
		Long: short + `.

Exits 2, with nothing changed, if the run turns it down. With no worker up it is queued, and takes
effect when one is back.`,
		Example: fmt.Sprintf("  refit %s prod-eu --reason 'ticket 4711'", verb),
		Args:    oneArgument,
	}
	out, settings := addOutput(cmd), addSettings(cmd)
	addBy(cmd, &steer.By)
	cmd.Flags().StringVar(&steer.Reason, "reason", "", "why, for the report")
	if isAnswer(verb) {
		cmd.Use += " --id ID"
		cmd.Example = fmt.Sprintf("  refit status prod-eu   # shows the question and its ID\n  refit %s prod-eu --id ID --reason 'ticket 4711'", verb)
		cmd.Flags().StringVar(&steer.ID, "id", "", "the question's ID, so that an answer can't reach a later question")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := interruption(cmd.Context())
		defer stop()
		result, err := tell(ctx, *settings, args[0], verb, steer)
		if err != nil {
			result = steered{Cluster: args[0], Outcome: "unknown", Message: err.Error()}
		}
		if isRefusal(err) {
			result.Outcome = "refused"
		}
		if out.isJSON() {
			return cmp.Or(err, printJSON(result))
		}
		if err != nil {
			return err
		}
		if result.Decision != nil {
			_, err = fmt.Print(view.Decision(*result.Decision))
		}
		if result.Message != "" {
			fmt.Println(text.Inert(result.Message))
		}
		return err
	}
	return cmd
}

func tell(ctx context.Context, settings session.Settings, cluster string, verb spec.Verb, steer spec.Steer) (steered, error) {
	s, run, err := session.FindRun(ctx, settings, cluster)
	if err != nil {
		return steered{}, refused(err)
	}
	defer s.Close()
	if !run.Open {
		return steered{}, refused(s.NotRunning(cluster))
	}
	if err := s.AnswerFor(ctx, run); err != nil {
		return steered{}, refused(err)
	}
	if isAnswer(verb) && steer.ID == "" && !endsSoak(ctx, run, verb) {
		return steered{}, refused(fmt.Errorf("%s needs the question's --id.%s", verb, openQuestion(ctx, s, run)))
	}
	decision, err := run.Steer(ctx, verb, steer)
	if errors.Is(err, starter.ErrNotTaken) {
		var question string
		if isAnswer(verb) {
			question = openQuestion(ctx, s, run)
		}
		return steered{}, refused(fmt.Errorf("%s was %s. Nothing was changed.%s", verb, strings.TrimSuffix(err.Error(), "."), question))
	}
	if err != nil {
		return steered{}, err
	}
	collectForPerson(ctx, run, decision != nil && verb == spec.VerbReject)
	if decision == nil {
		return steered{Cluster: cluster, Outcome: "queued", Message: s.Queued(cluster, verb, steer.ID)}, nil
	}
	return steered{Cluster: cluster, Outcome: "taken", Decision: decision, Message: s.Taken(cluster, verb, s.Unattended(cluster))}, nil
}

// endsSoak is true for the one answer that needs no question.
func endsSoak(ctx context.Context, run starter.Run, verb spec.Verb) bool {
	if verb != spec.VerbSkip {
		return false
	}
	status, err := run.Status(ctx)
	_, soaking := status.Soaking()
	return err == nil && soaking
}

// openQuestion ends an error with what can be answered.
func openQuestion(ctx context.Context, s *session.Session, run starter.Run) string {
	status, err := run.Status(ctx)
	if err != nil || status.Question == nil {
		return "\nSee where the run stands with: " + s.Command("status", run.Cluster)
	}
	return "\n" + strings.TrimSpace(view.Question(*s.Tailor(status).Question, time.Now()))
}
