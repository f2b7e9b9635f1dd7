package embedded

import (
	"errors"
	"io/fs"
	"net"
	"os"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/primitives"
	schema "go.temporal.io/server/schema/sqlite"
	"go.temporal.io/server/temporal"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/refit-project/refit/internal/cli/localserver"
)

// A database is bound to its cluster's name and its number of shards. These are the ones of
// `temporal server start-dev`, whose databases must open too.
const (
	clusterName = "active"
	shards      = 1
	namespace   = "default"
)

// serverConfig names no port for HTTP, metrics or pprof, so the server opens none.
func serverConfig(setup localserver.Setup, services map[string]config.Service) *config.Config {
	const store = "sqlite"
	file := setup.CertificateFile
	mutual := config.GroupTLS{
		Server: config.ServerTLS{CertFile: file, KeyFile: file, ClientCAFiles: []string{file}, RequireClientAuth: true},
		Client: config.ClientTLS{ServerName: localserver.Host, RootCAFiles: []string{file}},
	}
	return &config.Config{
		Global: config.Global{
			Membership: config.Membership{BroadcastAddress: localserver.Host},
			TLS:        config.RootTLS{Frontend: mutual, Internode: mutual},
		},
		Persistence: config.Persistence{
			DefaultStore: store, VisibilityStore: store, NumHistoryShards: shards,
			DataStores: map[string]config.DataStore{store: {SQL: database(localserver.DatabaseFile, localserver.Pragmas())}},
		},
		ClusterMetadata: &cluster.Config{
			MasterClusterName: clusterName, CurrentClusterName: clusterName, FailoverVersionIncrement: 10,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: localserver.Loopback(setup.APIPort)},
			},
		},
		Services:     services,
		PublicClient: config.PublicClient{HostPort: localserver.Loopback(setup.APIPort)},
	}
}

// placeServices gives the front end its port, and each other service a free one.
func placeServices(frontend int) (map[string]config.Service, map[primitives.ServiceName]static.Hosts, error) {
	services, hosts := map[string]config.Service{}, map[primitives.ServiceName]static.Hosts{}
	for _, name := range temporal.DefaultServices {
		port := frontend
		if name != string(primitives.FrontendService) {
			listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(localserver.Host)})
			if err != nil {
				return nil, nil, err
			}
			defer listener.Close() // held to the end, so that no two services get one port
			port = listener.Addr().(*net.TCPAddr).Port
		}
		services[name] = config.Service{RPC: config.RPC{BindOnIP: localserver.Host, GRPCPort: port}}
		hosts[primitives.ServiceName(name)] = static.SingleLocalHost(localserver.Loopback(port))
	}
	return services, hosts, nil
}

func dynamicConfig() dynamicconfig.StaticClient {
	values := dynamicconfig.StaticClient{
		// It would report to its makers.
		dynamicconfig.EnableServerVersionCheck.Key(): false,
		// One page of the Web UI can pass the stock ten lists a second.
		dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance.Key(): 100,
		// The stock size is for a server with gigabytes to spare.
		dynamicconfig.HistoryCacheHostLevelMaxSize.Key(): 8000,
	}
	for name, value := range localserver.Tuning() {
		values[dynamicconfig.MakeKey(name)] = value
	}
	return values
}

// database takes a name in the working directory, since a whole path would be read as a URL.
func database(name string, pragmas map[string]string) *config.SQL {
	pragmas["mode"] = "rwc"
	return &config.SQL{PluginName: sqlite.PluginName, DatabaseName: name, ConnectAttributes: pragmas}
}

// createDatabase does nothing if there is one. A new one gets its name only once it is
// whole, so a start that is interrupted leaves nothing for the next to trip over.
func createDatabase() error {
	if _, err := os.Stat(localserver.DatabaseFile); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	const draft = localserver.DatabaseFile + ".new"
	// The logs would be those of a database that someone has deleted.
	for _, stale := range []string{draft, localserver.DatabaseFile + "-wal", localserver.DatabaseFile + "-shm"} {
		if err := os.RemoveAll(stale); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(draft, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	settings := database(draft, map[string]string{"journal_mode": "OFF", "synchronous": "OFF"})
	if err := schema.SetupSchema(settings); err != nil {
		return err
	}
	first, err := schema.NewNamespaceConfig(clusterName, namespace, false, nil)
	if err != nil {
		return err
	}
	first.Detail.Config.Retention = durationpb.New(retention)
	if err := schema.CreateNamespaces(settings, first); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return os.Rename(draft, localserver.DatabaseFile)
}
