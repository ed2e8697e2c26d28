package testenv

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// Item is a DynamoDB item in the form of the wire: {"name": {"S": "text"}}.
type Item = map[string]any

// Table is a DynamoDB table in the moto behind an S3Server. Its methods bypass the proxy.
type Table struct {
	server    *S3Server
	name, key string
}

// Table creates an empty table in us-east-1, in the place of any of that name.
func (s *S3Server) Table(t testing.TB, name, key string) *Table {
	t.Helper()
	table := &Table{server: s, name: name, key: key}
	var list struct{ TableNames []string }
	if table.call(t, "ListTables", Item{}, &list); slices.Contains(list.TableNames, name) {
		table.call(t, "DeleteTable", Item{}, nil)
	}
	table.call(t, "CreateTable", Item{
		"BillingMode": "PAY_PER_REQUEST", "KeySchema": []Item{{"AttributeName": key, "KeyType": "HASH"}},
		"AttributeDefinitions": []Item{{"AttributeName": key, "AttributeType": "S"}},
	}, nil)
	return table
}

// Put stores an item.
func (d *Table) Put(t testing.TB, item Item) { d.call(t, "PutItem", Item{"Item": item}, nil) }

// Items returns all items by their key.
func (d *Table) Items(t testing.TB) map[string]Item {
	t.Helper()
	var reply struct{ Items []Item }
	d.call(t, "Scan", Item{}, &reply)
	items := map[string]Item{}
	for _, item := range reply.Items {
		items[item[d.key].(Item)["S"].(string)] = item
	}
	return items
}

func (d *Table) call(t testing.TB, operation string, input Item, reply any) {
	t.Helper()
	input["TableName"] = d.name
	body, err := json.Marshal(input)
	require.NoError(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, d.server.moto, bytes.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("X-Amz-Target", "DynamoDB_20120810."+operation)
	request.Header.Set("Content-Type", "application/x-amz-json-1.0")
	// moto takes the service and the region from this, and checks nothing.
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/dynamodb/aws4_request, SignedHeaders=host, Signature=0")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s: %s", operation, text)
	if reply != nil {
		require.NoError(t, json.Unmarshal(text, reply))
	}
}
