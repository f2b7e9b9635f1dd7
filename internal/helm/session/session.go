// Package session sets Helm's SDK up for one call on one release: behind a fence, with stamped records,
// with hooks that a later attempt can take over, and with refit's own waits.
package session

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"helm.sh/helm/v3/pkg/action"
	helmkube "helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/internal/helm/autoscaling"
	"github.com/refit-project/refit/internal/helm/censor"
	"github.com/refit-project/refit/internal/helm/fence"
	"github.com/refit-project/refit/internal/helm/readiness"
	"github.com/refit-project/refit/internal/helm/records"
	"github.com/refit-project/refit/internal/kube"
	"github.com/refit-project/refit/internal/kube/lock"
)

// Helm would name its field manager after our binary, and the helm CLI would
// then meet fields that it doesn't own.
var nameFieldManager = sync.OnceFunc(func() { helmkube.ManagedFieldsManager = "helm" })

// Writer is one attempt of one step.
type Writer struct {
	Owner contract.Owner
	Seq   int
	// Permit is asked before each write, and returns why it is no longer allowed. Without it, no write goes out.
	Permit func(context.Context) error
	Log    *zap.Logger
}

// Session is Helm set up for one call on one release. Its configuration caches the cluster's version and APIs, so
// it is never reused. It is also Helm's client for Kubernetes, with waits that can be cancelled and that say what isn't ready.
type Session struct {
	*helmkube.Client
	// Ctx ends with Close.
	Ctx     context.Context //nolint:containedctx // Helm's calls take none
	Close   context.CancelFunc
	Cluster *kube.Cluster
	// Release is NAMESPACE/NAME.
	Release, Name string

	Config   *action.Configuration
	Storage  records.Storage
	Records  *records.Store
	Fence    *fence.Fence
	Censor   *censor.Censor
	Waiter   *readiness.Waiter
	Replicas autoscaling.Keeper

	// These go through the fence.
	Getter      genericclioptions.RESTClientGetter
	Clients     kubernetes.Interface
	Dynamic     dynamic.Interface
	Metadata    metadata.Interface
	Definitions apiextensions.CustomResourceDefinitionInterface
	Discovery   discovery.CachedDiscoveryInterface

	hooks hookRuns
}

// OpenToRead returns a session whose fence lets no write out.
func OpenToRead(ctx context.Context, c *kube.Cluster, namespace, name string) (*Session, error) {
	return Open(ctx, c, namespace, name, Writer{})
}

// Open returns a session that the caller must close.
func Open(ctx context.Context, c *kube.Cluster, namespace, name string, w Writer) (*Session, error) {
	nameFieldManager()
	s := &Session{Cluster: c, Release: namespace + "/" + name, Name: name, Censor: censor.New(cmp.Or(w.Log, zap.NewNop()))}
	s.Ctx, s.Close = context.WithCancel(ctx)
	s.Fence = fence.New(s.Ctx, c, w.Permit, s.Censor)
	s.hooks = newHookRuns(lock.Lock{Cluster: c, Owner: w.Owner}, w.Seq)
	err := s.connect(namespace)
	if err == nil {
		s.Storage, err = records.FindStorage(ctx, c, namespace, name)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.Records = records.NewStore(s.Storage.Client(s.Clients, namespace), contract.RevisionMark{Owner: w.Owner, Seq: w.Seq}, s.Fence)
	store := driver.NewSecrets(s.Records)
	store.Log = s.Log
	s.Config = &action.Configuration{
		RESTClientGetter: s.Getter, KubeClient: s, Releases: storage.Init(hookListener{store, &s.hooks}), Log: s.Log,
		HookOutputFunc: func(_, _, _ string) io.Writer { return io.Discard },
	}
	return s, nil
}

func (s *Session) connect(namespace string) error {
	config, err := s.Cluster.SharedConfig()
	if err != nil {
		return err
	}
	config.WarningHandler = s.Censor
	if s.Waiter, err = readiness.NewWaiter(s.Ctx, s.Cluster, config, s.Fence, s.Censor, namespace, s.Name); err != nil {
		return err
	}
	config.Wrap(s.Fence.Wrap)
	if s.Clients, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	if s.Dynamic, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	if s.Metadata, err = metadata.NewForConfig(config); err != nil {
		return err
	}
	extensions, err := apiextensions.NewForConfig(config)
	if err != nil {
		return err
	}
	s.Definitions = extensions.CustomResourceDefinitions()
	s.Discovery = memory.NewMemCacheClient(s.Clients.Discovery())
	s.Replicas = autoscaling.NewKeeper(s.Ctx, s.Dynamic)
	s.Getter = clientGetter{config, s.Cluster.ClientConfig(namespace), s.Discovery}
	s.Client = helmkube.New(s.Getter)
	s.Log, s.Namespace = s.Censor.Debugf, namespace
	return nil
}

// Call returns when Helm does, or when the session ends. Helm can't be cancelled, but
// what it still tries after that is refused by the fence.
func (s *Session) Call(helm func() error) error {
	done := make(chan error, 1)
	go func() {
		defer func() {
			if p := recover(); p != nil {
				done <- fmt.Errorf("helm panicked: %v", p)
			}
		}()
		done <- helm()
	}()
	select {
	case err := <-done:
		return err
	case <-s.Ctx.Done():
		return s.Ctx.Err()
	}
}

// Wait takes the place of Helm's own wait.
func (s *Session) Wait(resources helmkube.ResourceList, timeout time.Duration) error {
	return s.Waiter.AwaitReady(resources, timeout)
}

// NewMapper returns one for the APIs as the session knows them now.
func (s *Session) NewMapper() meta.RESTMapper {
	return restmapper.NewDeferredDiscoveryRESTMapper(s.Discovery)
}

// Undoing is true in a rollback, an uninstall and a repair.
func (s *Session) Undoing() bool { return s.Waiter.Undoing }

// Build notes what the manifest's Secrets hold, which a chart may have generated.
func (s *Session) Build(manifest io.Reader, validate bool) (helmkube.ResourceList, error) {
	resources, err := s.Client.Build(manifest, validate)
	for _, r := range resources {
		if object, ok := r.Object.(*unstructured.Unstructured); ok && object.GetKind() == "Secret" {
			s.Censor.LearnSecret("Secret "+r.Name, object)
		}
	}
	return resources, err
}

// BuildText is Build for a stored manifest.
func (s *Session) BuildText(stored string) (helmkube.ResourceList, error) {
	return s.Build(strings.NewReader(stored), false)
}

type clientGetter struct {
	config    *rest.Config
	loader    clientcmd.ClientConfig
	discovery discovery.CachedDiscoveryInterface
}

func (g clientGetter) ToRESTConfig() (*rest.Config, error)           { return rest.CopyConfig(g.config), nil }
func (g clientGetter) ToRawKubeConfigLoader() clientcmd.ClientConfig { return g.loader }

func (g clientGetter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return g.discovery, nil
}

func (g clientGetter) ToRESTMapper() (meta.RESTMapper, error) {
	return restmapper.NewDeferredDiscoveryRESTMapper(g.discovery), nil
}
