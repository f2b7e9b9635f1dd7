package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"go.uber.org/zap"

	"github.com/refit-project/refit/internal/base/logging"
	"github.com/refit-project/refit/spec"
	"github.com/refit-project/refit/testsuite/internal/lab"
)

// deliveredFleet takes more of the upgrade, and then the clusters of staging and of production.
const deliveredFleet = `apiVersion: refit/v1
kind: Fleet
name: autumn
upgrade: {%s}
waves:
  - {name: staging, clusters: [%s]}
  - {name: production, clusters: [%s]}
`

func TestDeliveryStartsOneFleet(t *testing.T) {
	s, production := newScene(t, workers(1)...), setScene(t, lab.New, workers(1)...)
	server := lab.NewTemporal(t) // on the shared one, other tests' workers would take the fleet's tasks
	for _, cluster := range []*scene{s, production} {
		cluster.serveOn(server)
		cluster.nodeCommand(fmt.Sprintf(`printf '%%s\n' "$*" >>%q`, cluster.path("arguments")))
	}
	s.write("roll.yaml", fmt.Sprintf(deliveredFleet,
		"version: "+lab.New+`, params: {tag: none}, steps: [{nodes: {upgrade: {exec: [./node.sh, "${{ params.tag }}"]}}}]`,
		s.name, "{name: "+production.name+", params: {tag: own}}"))
	s.write("git.yaml", fmt.Sprintf(deliveredFleet,
		"params: {commit: main}, source: {git: 'file://"+s.path("repo")+"', ref: '${{ params.commit }}', dir: prod}, steps: [{run: {exec: [./say.sh, ran]}}]",
		s.name, production.name))
	config := s.hookConfig(gitHubRoute("roll.yaml", "tag: tag"), "name: ci, provider: bearer, upgrade: git.yaml, params: {commit: payload.commit}")
	one, other := s.startReceiver(config), s.startReceiver(config)

	one.push(http.StatusUnprocessableEntity, "odd", "--help")
	production.pause("worker-1")
	payload := tagPush("v2")
	replies := make([]reply, 10)
	var copies sync.WaitGroup
	for i := range replies {
		r := []*receiver{one, other}[i%2]
		copies.Go(func() {
			var err error
			if replies[i], err = r.request(http.MethodPost, r.url+"/hooks/github", signed("first", payload, hookSecret), payload); err != nil {
				t.Error(err)
			}
		})
	}
	copies.Wait()
	first, results := replies[0], map[string]int{}
	for _, got := range replies {
		results[got.Result+" "+got.RunID]++
	}
	wantEqual(t, "the answers", results, map[string]int{"started " + first.RunID: 1, "repeated " + first.RunID: 9})
	wantText(t, first.Body, `"fleet":"autumn","workflowId":"refit-fleet/autumn"`)
	wantNoText(t, first.Body, `"cluster"`)

	one.await("production's node", func() error { return mentions(production.read("started"), "worker-1") })
	poll := func(url string) reply {
		got, err := one.request(http.MethodGet, url, nil, "")
		s.must(err)
		return got
	}
	wantEqual(t, "the status", poll(first.StatusURL).Body, `{"phase":"running","done":false}`+"\n")
	wantEqual(t, "a guessed status", poll(strings.Replace(first.StatusURL, first.RunID[:8], "00000000", 1)).Code, http.StatusNotFound)
	wantText(t, one.push(http.StatusConflict, "second", "v3").Message, "a different upgrade is running as fleet/autumn", "refit status fleet/autumn")
	again := strings.Replace(payload, "6113", "7113", 1)
	joined := one.post(http.StatusAccepted, "github", signed("third", again, hookSecret), again)
	wantEqual(t, "the same fleet", joined.Result+" "+joined.RunID, "attached "+first.RunID)
	production.resume("worker-1")
	wantEqual(t, "the outcome", one.awaitDone(first.StatusURL, 0).Body, `{"phase":"succeeded","done":true,"exitCode":0}`+"\n")
	for cluster, argument := range map[*scene]string{s: "v2\n", production: "own\n"} {
		cluster.wantUpgraded("worker-1")
		wantEqual(t, "the command's argument", cluster.read("arguments"), argument)
		wantEqual(t, "the demands on "+cluster.name, cluster.demands(), spec.SourceDemands{Repository: hookRepository, Commit: "6113728f27ae82c7b1a177c8d03f9e96e0adf246"})
	}
	s.recordWorkflow("fleet-delivered", "refit-delivery/fleet/autumn/github/first")
	s.recordWorkflow("fleet-busy", "refit-delivery/fleet/autumn/github/second")

	tip, fork := s.edition("tip"), s.edition("fork")
	s.git("repo", "update-ref", "refs/pull/1/head", fork)
	s.git("repo", "reset", "--hard", tip)
	s.git("repo", "config", "uploadpack.allowFilter", "true")
	send := func(code int, key, commit string) reply {
		headers := map[string]string{"Authorization": "Bearer " + hookSecret, "Idempotency-Key": key}
		return one.post(code, "ci", headers, fmt.Sprintf(`{"commit": %q}`, commit))
	}
	one.awaitDone(send(http.StatusAccepted, "job-1", fork).StatusURL, 2)
	for _, wave := range decode[spec.FleetStatus](s.refit(0, "status", "fleet/autumn", "--output", "json")).Waves {
		wantText(t, wave.Clusters[0].Message, "may be a fork's")
	}
	wantText(t, send(http.StatusUnprocessableEntity, "job-1", tip).Message, "used with other params")

	s.pause("ran-tip")
	last := send(http.StatusAccepted, "job-2", tip)
	one.awaitStart("ran-tip")
	s.terminate(spec.FleetWorkflowID("autumn"))
	s.resume("ran-tip")
	one.awaitDone(last.StatusURL, 3)

	// Later fleets of that name change neither the first delivery's run nor its outcome.
	for id, body := range map[string]string{"first": payload, "third": again, "replayed": payload} {
		got := other.post(http.StatusAccepted, "github", signed(id, body, hookSecret), body)
		wantEqual(t, "delivery "+id, got.Result+" "+got.RunID, "repeated "+first.RunID)
	}
	one.awaitDone(first.StatusURL, 0)
	s.wantStarted("worker-1", "ran-tip")
}

// The real Fleet continues as new only after hundreds of clusters, so this one stands in for it.
func continuingFleet(ctx workflow.Context, file json.RawMessage) (spec.FleetStatus, error) {
	if workflow.GetInfo(ctx).ContinuedExecutionRunID == "" {
		return spec.FleetStatus{}, workflow.NewContinueAsNewError(ctx, spec.WorkflowFleet, file)
	}
	err := workflow.SetQueryHandler(ctx, spec.QueryStatus, func() (spec.FleetStatus, error) { return spec.FleetStatus{Phase: spec.PhaseWaiting}, nil })
	workflow.GetSignalChannel(ctx, "end").Receive(ctx, nil)
	return spec.FleetStatus{Phase: spec.PhaseSucceeded}, err
}

func TestDeliveryKnowsAFleetByItsFirstRun(t *testing.T) {
	s := newScene(t)
	s.temporal = lab.NewTemporal(t)
	s.env = append(s.env, s.temporal.Env())
	c, err := client.DialContext(s.ctx, client.Options{HostPort: s.temporal.Address, Logger: logging.Temporal(zap.NewNop())})
	s.must(err)
	defer c.Close()
	standIn := worker.New(c, spec.FleetTaskQueue, worker.Options{})
	standIn.RegisterWorkflowWithOptions(continuingFleet, workflow.RegisterOptions{Name: spec.WorkflowFleet})
	s.must(standIn.Start())
	defer standIn.Stop()
	r := s.receive(s.write("fleet.yaml", fmt.Sprintf(deliveredFleet, "steps: [{"+rollNodes+"}]", "eu", "us")))

	first := r.push(http.StatusAccepted, "first", "v1")
	r.await("its second run", func() error {
		got, err := r.request(http.MethodGet, first.StatusURL, nil, "")
		return errors.Join(err, mentions(got.Body, `{"phase":"waiting","done":false}`))
	})
	joined := r.push(http.StatusAccepted, "second", "v2")
	wantEqual(t, "the same fleet", joined.Result+" "+joined.StatusURL, "attached "+first.StatusURL)
	s.must(c.SignalWorkflow(s.ctx, first.WorkflowID, "", "end", nil))
	r.awaitDone(first.StatusURL, 0)

	wantEqual(t, "the next delivery", r.push(http.StatusAccepted, "third", "v3").Result, "started")
	r.awaitDone(first.StatusURL, 0)
}

// demands are those in the memo of the cluster's latest run.
func (s *scene) demands() (demands spec.SourceDemands) {
	s.t.Helper()
	memo := s.histories(spec.WorkflowID(s.name))[0].Events[0].GetWorkflowExecutionStartedEventAttributes().GetMemo()
	s.must(json.Unmarshal(memo.GetFields()[spec.MemoSource].GetData(), &demands))
	return demands
}
