package worker

import (
	"os"

	sdk "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/cleanup"
	"github.com/refit-project/refit/internal/contract"
)

// serveLogs lets refit logs read the state folder's logs of a cluster. The workflow ends at once, and is queried
// after its end. Its queries can read files, since no replay depends on them.
func serveLogs(w sdk.Worker, target cleanup.Undoer) {
	logs := target.Folder.Logs().Of(target.Cluster.Name)
	read := func(request contract.ReadLog) (contract.LogPage, error) {
		page, err := logs.Read(request)
		page.Text = redact.Text(page.Text, target.Cluster.Secrets()) // a token may have been refreshed while the work ran
		return page, err
	}
	w.RegisterWorkflowWithOptions(func(ctx workflow.Context) error {
		if err := workflow.SetQueryHandler(ctx, contract.QueryListLogs, logs.List); err != nil {
			return err
		}
		return workflow.SetQueryHandler(ctx, contract.QueryReadLog, read)
	}, workflow.RegisterOptions{Name: contract.WorkflowLogs})
}

func identity(folderID string) string {
	host, _ := os.Hostname() // the folder alone will do
	return contract.WorkerIdentity(os.Getpid(), host, folderID)
}
