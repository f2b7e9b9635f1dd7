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
effect when one is back.` + orFleet,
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
	if name, isFleet := fleetNamed(cluster); isFleet {
		return tellFleet(ctx, settings, name, verb, steer)
	}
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
	return tellRun(ctx, s, run, verb, steer, func() (soaking bool, question string) {
		status, err := run.Status(ctx)
		if _, soaking = status.Soaking(); err == nil && status.Question != nil {
			question = view.Question(*s.Tailor(status).Question, time.Now())
		}
		return err == nil && soaking, question
	})
}

// tellRun calls look only if it must know what can be answered.
func tellRun(ctx context.Context, s *session.Session, run starter.Run, verb spec.Verb, steer spec.Steer, look func() (soaking bool, questions string)) (steered, error) {
	orStatus := func(questions string) string {
		return "\n" + cmp.Or(strings.TrimSpace(questions), "See where the run stands with: "+s.Command("status", run.Cluster))
	}
	if isAnswer(verb) && steer.ID == "" {
		if soaking, questions := look(); !soaking || verb != spec.VerbSkip { // which is the one answer that needs no question
			return steered{}, refused(fmt.Errorf("%s needs the question's --id.%s", verb, orStatus(questions)))
		}
	}
	decision, err := run.Steer(ctx, verb, steer)
	if errors.Is(err, starter.ErrNotTaken) {
		message := fmt.Sprintf("%s was %s. Nothing was changed.", verb, strings.TrimSuffix(err.Error(), "."))
		if isAnswer(verb) {
			_, questions := look()
			message += orStatus(questions)
		}
		return steered{}, refused(errors.New(message))
	}
	if err != nil {
		return steered{}, err
	}
	collectForPerson(ctx, run, decision != nil && verb == spec.VerbReject)
	if decision == nil {
		return steered{Cluster: run.Cluster, Outcome: "queued", Message: s.Queued(run.Cluster, verb, steer.ID)}, nil
	}
	return steered{Cluster: run.Cluster, Outcome: "taken", Decision: decision, Message: s.Taken(run.Cluster, verb, s.Unattended(run.Cluster))}, nil
}
