package starter

import (
	"testing"

	"github.com/stretchr/testify/assert"
	commonpb "go.temporal.io/api/common/v1"
	historypb "go.temporal.io/api/history/v1"

	"github.com/refit-project/refit/spec"
)

func TestAParentIsNamedInPlaceOfItsWorker(t *testing.T) {
	parent := &commonpb.WorkflowExecution{WorkflowId: "refit-fleet/autumn"}
	var r spec.Report
	notePerson(&r, &historypb.HistoryEvent{Attributes: &historypb.HistoryEvent_WorkflowExecutionStartedEventAttributes{
		WorkflowExecutionStartedEventAttributes: &historypb.WorkflowExecutionStartedEventAttributes{Identity: "worker", ParentWorkflowExecution: parent},
	}})
	notePerson(&r, &historypb.HistoryEvent{Attributes: &historypb.HistoryEvent_WorkflowExecutionCancelRequestedEventAttributes{
		WorkflowExecutionCancelRequestedEventAttributes: &historypb.WorkflowExecutionCancelRequestedEventAttributes{Identity: "worker", ExternalWorkflowExecution: parent},
	}})
	assert.Equal(t, []string{"workflow refit-fleet/autumn", "workflow refit-fleet/autumn"}, []string{r.StartedBy, r.Cancelled.By})
}

func TestSkipsAreRecalledWithNoWorker(t *testing.T) {
	s := spec.Status{Steps: []spec.StepStatus{{Name: "pool", Kind: "nodes"}, {Name: "smoke", Kind: "run"}, {Name: "bake", Kind: "soak"}}}
	for _, d := range []spec.Decision{
		{Verb: spec.VerbRetry, Step: "pool", Question: "a-1"}, {Verb: spec.VerbSkip, Step: "pool", Question: "a-2"},
		{Verb: spec.VerbSkip, Step: "smoke", Question: "a-3"}, {Verb: spec.VerbSkip, Step: "bake"},
	} {
		noteSkip(&s, d)
	}
	assert.Equal(t, []string{"what question a-2 names in step pool", "step smoke"}, s.Skipped)
}
