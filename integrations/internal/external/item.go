package external

import (
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

type status string

const (
	notExists        status = "NOT_EXISTS"
	applying         status = "IN_PROGRESS"
	destroying       status = "DELETE_IN_PROGRESS"
	awaitingOutputs  status = "PENDING_SECRET_SYNC"
	created          status = "CREATED"
	failed           status = "ERROR"
	requested        status = "RECONCILIATION_REQUESTED"
	partitionKeyName        = "external_resource_key_hash"
)

func (s status) inProgress() bool { return s == applying || s == destroying }

type action string

const (
	actionApply   action = "Apply"
	actionDestroy action = "Destroy"
)

func (a action) status() status {
	if a == actionDestroy {
		return destroying
	}
	return applying
}

// item is a resource's record in DynamoDB. One that does not exist has no PartitionKey.
type item struct {
	PartitionKey string `dynamodbav:"external_resource_key_hash"`
	Key          key    `dynamodbav:"external_resource_key"`
	Status       status `dynamodbav:"resource_status"`
	// Time is when the last Job started or was seen to end. It stays text, as writes are conditional on it.
	Time string `dynamodbav:"time_stamp"`
	Run  run    `dynamodbav:"reconciliation"`
}

// run is what one Job does. Its input may hold secrets.
type run struct {
	Action action `dynamodbav:"action"`
	Hash   string `dynamodbav:"resource_hash"`
	Input  string `dynamodbav:"input"`
	Module module `dynamodbav:"module_configuration"`
}

func (i item) exists() bool { return i.PartitionKey != "" }

// everRan is false for the placeholders that qontract-reconcile writes, too.
func (i item) everRan() bool { return i.Run.Hash != "" }

func (i item) hasOldKey() bool { return i.exists() && i.PartitionKey != i.Key.String() }

func (i item) time() time.Time {
	at, _ := time.Parse(time.RFC3339Nano, i.Time) // decodeItem has checked it.
	return at
}

// with returns the item that follows, under today's key.
func (i item) with(s status) item {
	i.PartitionKey, i.Status = i.Key.String(), s
	return i
}

func (i item) at(now time.Time) item {
	i.Time = now.UTC().Format("2006-01-02T15:04:05.000000Z")
	return i
}

const unset = "None"

func (i item) encode() (map[string]types.AttributeValue, error) {
	i.Run.Module.Resources.replace("", unset)
	return attributevalue.MarshalMap(i)
}

func decodeItem(attributes map[string]types.AttributeValue) (i item, _ error) {
	if attributevalue.UnmarshalMap(attributes, &i) != nil { // The error may quote the input.
		return i, errors.New("an attribute has the wrong type")
	}
	if _, err := time.Parse(time.RFC3339Nano, i.Time); err != nil {
		return i, fmt.Errorf("its time_stamp, %q, is not a time with a zone", i.Time)
	}
	i.Run.Module.Resources.replace(unset, "")
	if i.hasOldKey() && i.everRan() {
		i.Run.Hash = hashOf(i.Run.Input) // It was an MD5.
	}
	return i, nil
}
