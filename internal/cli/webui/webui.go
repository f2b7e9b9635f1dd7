// Package webui serves Temporal's Web UI to whoever has its link.
package webui

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/temporalio/ui-server/v2/server/api"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
)

// Options say what to show, and to whom.
type Options struct {
	// Conn leads to Temporal, with whatever credentials that needs.
	Conn      *grpc.ClientConn
	Namespace string
	// Key is a secret, with which the path of every request must start.
	Key string
}

// Serve returns when the listener fails or is closed.
func Serve(listener net.Listener, o Options) error {
	ui, err := routes(o)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: guard(o.Key, ui), ReadHeaderTimeout: 10 * time.Second}
	return server.Serve(listener)
}

// routes stands in for the makers' own server, which would open a port with no guard in front.
func routes(o Options) (http.Handler, error) {
	settings, err := config.NewConfigProviderWithRefresh(&config.Config{
		TemporalGRPCAddress: o.Conn.Target(), DefaultNamespace: o.Namespace, DisableNewsFetch: true,
	})
	if err != nil {
		return nil, err
	}
	files, page, err := assets("/" + o.Key)
	if err != nil {
		return nil, err
	}
	e := echo.New()
	e.GET("/api/v1/settings", api.GetSettings(settings))
	e.GET("/api/v1"+api.WorkflowRawHistoryUrl, api.WorkflowRawHistoryHandler(workflowservice.NewWorkflowServiceClient(o.Conn)))
	e.Any("/api/v1/*", api.TemporalAPIHandler(settings, nil, o.Conn))
	route.SetRenderRoute(e, "/")
	e.GET("/_app/*", echo.WrapHandler(http.FileServerFS(files)))
	e.GET("/*", func(c echo.Context) error { return c.HTML(http.StatusOK, page) })
	return e, nil
}

var inlineScript = regexp.MustCompile(`(?s)<script>(.*?)</script>`)

// assets returns the Web UI's files, and its one page as it must be under the path base.
func assets(base string) (files fs.FS, page string, err error) {
	if files, err = ui.Assets(); err != nil {
		return nil, "", err
	}
	if files, err = fs.Sub(files, "local"); err != nil {
		return nil, "", err
	}
	index, err := fs.ReadFile(files, "index.html")
	if err != nil {
		return nil, "", err
	}
	script := inlineScript.FindStringSubmatch(string(index))
	if script == nil {
		return nil, "", errors.New("the Web UI's page has no script")
	}
	moved := strings.NewReplacer(`base: ""`, `base: "`+base+`"`, `"/_app/`, `"`+base+`/_app/`)
	own := rememberBase(base) + moved.Replace(script[1])
	page = strings.Replace(moved.Replace(string(index)), moved.Replace(script[1]), own, 1)
	// The page's security policy allows only the script with that digest.
	return files, strings.Replace(page, digest(script[1]), digest(own), 1), nil
}

func digest(script string) string {
	sum := sha256.Sum256([]byte(script))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
