package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"
)

// Verb is something that a person tells a run. Each is the name of a signal and
// of an update, and both take a Steer.
type Verb string

// The verbs. The last four answer a question, and need its ID.
const (
	VerbPause         Verb = "pause"
	VerbResume        Verb = "resume"
	VerbIgnoreWindows Verb = "ignoreWindows"
	VerbApprove       Verb = "approve"
	VerbReject        Verb = "reject"
	VerbRetry         Verb = "retry"
	VerbSkip          Verb = "skip"
)

// ErrorNotTaken is the type of the error with which an update is rejected. The
// run is as it was. A signal is dropped in the same cases.
const ErrorNotTaken = "NotTaken"

// Steer is the input of a verb. As JSON it may also be the ID alone, or be left out.
type Steer struct {
	ID string `json:"id,omitempty"`
	// By is whoever the sender says it is.
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// UnmarshalJSON refuses an unknown field, which may be a misspelt id.
func (s *Steer) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &s.ID) == nil {
		return nil
	}
	type fields Steer
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if decoder.Decode((*fields)(s)) != nil {
		return errors.New(`the input must be a question's ID in quotes, or an object with any of "id", "by" and "reason" as text`)
	}
	return nil
}

// Question is something that a run needs a person to decide. It holds no node meanwhile.
type Question struct {
	// ID belongs to this question of this run alone.
	ID   string `json:"id"`
	Step string `json:"step"`
	// Text may have several lines.
	Text    string    `json:"text"`
	Choices []Choice  `json:"choices"`
	AskedAt time.Time `json:"askedAt"`
	// Deadline is when the run fails for want of an answer.
	Deadline time.Time `json:"deadline,omitzero"`
}

// Choice is one answer to a question.
type Choice struct {
	Verb Verb `json:"verb"`
	// Effect says in a few words what follows.
	Effect string `json:"effect"`
	// Command and TemporalCommand each give the answer from a POSIX shell.
	Command         string `json:"command"`
	TemporalCommand string `json:"temporalCommand"`
}

// Decision is a verb that a run has taken, and the result of its update.
type Decision struct {
	Verb   Verb      `json:"verb"`
	At     time.Time `json:"at"`
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason,omitempty"`
	// Question is the ID of the question that it answered, and Step is the step that asked.
	Question string `json:"question,omitempty"`
	Step     string `json:"step,omitempty"`
	// Asked is the text of that question, cut short if it is long.
	Asked   string    `json:"asked,omitempty"`
	AskedAt time.Time `json:"askedAt,omitzero"`
}
