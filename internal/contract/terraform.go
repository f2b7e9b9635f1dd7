package contract

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// TerraformInput is one round of planning and applying.
type TerraformInput struct {
	StepInput
	Round   int     `json:"round"`
	Consent Consent `json:"consent,omitzero"`
	// Probe makes the plan report a lock on the state at once, in place of waiting for it.
	Probe bool `json:"probe,omitempty"`
	// Unlock is the ID of the lock that a person has agreed to break.
	Unlock string `json:"unlock,omitempty"`
}

// Plan is the round's plan.
func (t TerraformInput) Plan() Work {
	return Work{Key: t.key(fmt.Sprint("plan-", t.Round)), What: "terraform plan in " + t.Spec.Terraform.Dir, Harmless: true}
}

// Apply is the apply of the round's plan.
func (t TerraformInput) Apply() Work {
	return Work{Key: t.key(fmt.Sprint("apply-", t.Round)), What: "terraform apply in " + t.Spec.Terraform.Dir}
}

// Output is the round's look at the output that is the revision.
func (t TerraformInput) Output() Work {
	return Work{Key: t.key(fmt.Sprint("output-", t.Round)), What: "terraform output in " + t.Spec.Terraform.Dir, Harmless: true}
}

// Converging is what a Terraform step remembers from one start to the next.
type Converging struct {
	Consent Consent `json:"consent,omitzero"`
	// Failure is that of the last apply, until a person or the cluster has shown it not to matter.
	Failure string `json:"failure,omitempty"`
	// Unmet is true if the cluster didn't show what the step expects before that apply.
	Unmet  bool   `json:"unmet,omitempty"`
	Unlock string `json:"unlock,omitempty"`
	// Applies counts against retry.attempts. An answer to retry starts it again.
	Applies int `json:"applies,omitempty"`
}

// Question is a question with which a Terraform or Helm step returns.
type Question struct {
	Text string `json:"text"`
	// Grants is the consent that an approval gives.
	Grants []string `json:"grants,omitempty"`
	// Problem is set instead if Terraform died. It stays in the lock's mark unless the answer is to retry.
	Problem string `json:"problem,omitempty"`
	// Lock is the ID of the state's lock, if the dead Terraform may have left it.
	Lock string `json:"lock,omitempty"`
}

// TerraformOutcome describes a plan or an apply, and holds none of its values.
type TerraformOutcome struct {
	// Pending is true if a plan has anything to apply.
	Pending  bool     `json:"pending,omitempty"`
	Summary  string   `json:"summary,omitempty"`
	Changes  []string `json:"changes,omitempty"`
	Verdict  Verdict  `json:"verdict,omitzero"`
	Host     string   `json:"host,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Destroys has the addresses that the plan deletes or replaces.
	Destroys []string `json:"destroys,omitempty"`
	// Digest stands for the value of an output, if the module has it.
	Digest string `json:"digest,omitempty"`
	// Awaited is the ID of someone else's lock, if the work was still waiting for one at its end.
	Awaited string `json:"awaited,omitempty"`

	// NoPlan is true if an apply didn't start, because its plan is gone.
	NoPlan bool `json:"noPlan,omitempty"`
	// Consent is what an apply has left of it, and Done what it has changed. Both are unknown
	// if its state folder is lost. InFlight is what it was doing when it died.
	Consent  Consent  `json:"consent,omitzero"`
	Done     []string `json:"done,omitempty"`
	InFlight []string `json:"inFlight,omitempty"`

	TerraformTrouble
}

// TerraformTrouble says what kind of error a job met, and what it did about a lock.
type TerraformTrouble struct {
	// Final is true if the error can't pass by itself.
	Final bool `json:"final,omitempty"`
	// Lock is the lock that kept the job from starting, and Unlocked is true if the job broke one.
	Lock     *StateLock `json:"lock,omitempty"`
	Unlocked bool       `json:"unlocked,omitempty"`
	// Stale is true if the state changed between plan and apply, so nothing was applied.
	Stale bool `json:"stale,omitempty"`
	// LeftLock is true if terraform could not give its own lock back.
	LeftLock bool `json:"leftLock,omitempty"`
	// Unsaved is the file with the state that terraform could not save.
	Unsaved string `json:"unsaved,omitempty"`
}

// StateLock is a lock on the state, as far as Terraform tells.
type StateLock struct {
	ID        string    `json:"id,omitempty"`
	Who       string    `json:"who,omitempty"`
	Operation string    `json:"operation,omitempty"`
	Created   time.Time `json:"created,omitzero"`
}

func (l StateLock) String() string {
	s := "lock " + cmp.Or(l.ID, "with no ID")
	if l.Who != "" {
		s += ", taken by " + l.Who
	}
	if l.Operation != "" {
		s += " for " + l.Operation
	}
	if !l.Created.IsZero() {
		s += " at " + l.Created.UTC().Format(time.RFC3339)
	}
	return s
}

// MayBeFrom reports whether work that ran between two times could have taken the lock. Its host may be unknown.
func (l StateLock) MayBeFrom(host string, start, end time.Time) bool {
	const skew = time.Minute // between the worker's clock and Temporal's
	inTime := l.Created.IsZero() || (l.Created.After(start.Add(-skew)) && l.Created.Before(end.Add(skew)))
	return l.ID != "" && inTime && (host == "" || l.Who == "" || strings.HasSuffix(l.Who, "@"+host))
}

// Consent is what people have agreed to in one step, beside its allowDestroy.
type Consent struct {
	// Approved has a grant for each change that an answer allowed and that has not been made yet.
	Approved []string `json:"approved,omitempty"`
	// Spent has the addresses that the step has destroyed once. allowDestroy no longer covers them.
	Spent []string `json:"spent,omitempty"`
}

// Verdict is empty if a plan may be applied.
type Verdict struct {
	Refusal  string `json:"refusal,omitempty"`
	Question string `json:"question,omitempty"`
	// Grants is what an approval adds to Consent.Approved.
	Grants []string `json:"grants,omitempty"`
}
