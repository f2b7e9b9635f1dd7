package embedded

import (
	"context"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	serverlog "go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/serialization"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/resolver"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/refit-project/refit/internal/cli/localserver"
)

// retention is how long a run can be looked back on and taken back. Temporal's own is one day.
const retention = 90 * 24 * time.Hour

// raiseRetention is for a database that an earlier release has made. It comes before the server's start, which
// would go on using the old value for a while. A run that has ended keeps the date that it was given then.
func raiseRetention(ctx context.Context) (before time.Duration, _ error) {
	db, err := sql.NewSQLDB(sqlplugin.DbKindUnknown, database(localserver.DatabaseFile, localserver.Pragmas()),
		resolver.NewNoopResolver(), serverlog.NewNoopLogger(), metrics.NoopMetricsHandler)
	if err != nil {
		return before, err
	}
	defer func() { _ = db.Close() }()
	rows, err := db.SelectFromNamespace(ctx, sqlplugin.NamespaceFilter{Name: new(namespace)})
	if err != nil || len(rows) == 0 {
		return before, err
	}
	row, serializer := rows[0], serialization.NewSerializer()
	encoding, err := enumspb.EncodingTypeFromString(row.DataEncoding)
	if err != nil {
		return before, err
	}
	detail, err := serializer.NamespaceDetailFromBlob(&commonpb.DataBlob{EncodingType: encoding, Data: row.Data})
	if before = detail.GetConfig().GetRetention().AsDuration(); err != nil || before >= retention {
		return before, err
	}
	detail.Config.Retention = durationpb.New(retention)
	blob, err := serializer.NamespaceDetailToBlob(detail)
	if err != nil {
		return before, err
	}
	row.Data, row.DataEncoding = blob.GetData(), blob.GetEncodingType().String()
	_, err = db.UpdateNamespace(ctx, &row)
	return before, err
}
