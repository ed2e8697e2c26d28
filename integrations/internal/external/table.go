package external

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"qfleet/integrations"
	"qfleet/integrations/internal/shared/credentials"
	"qfleet/internal/clients/awsauth"
	"qfleet/internal/clients/awsdynamo"
	"qfleet/internal/clients/remote"
	"qfleet/internal/core/fault"
)

// table is the state in DynamoDB. Each write succeeds only if the item is as it was read.
type table struct {
	client *dynamodb.Client
	name   string
}

func openTable(ctx context.Context, step *integrations.Step, s site) (*table, error) {
	access, err := credentials.AWSFromSecret(ctx, step, s.Credentials.Path, s.Credentials.Version, s.Region)
	if err != nil {
		return nil, fmt.Errorf("state_dynamodb_account: %w", err)
	}
	client, err := integrations.Shared(step, awsdynamo.NewClients).Client(ctx, access)
	return &table{client: client, name: s.Table}, err
}

type attributes = map[string]types.AttributeValue

func text(value string) types.AttributeValue { return &types.AttributeValueMemberS{Value: value} }

// get also looks under the key that older releases used.
func (t *table) get(ctx context.Context, k key) (item, error) {
	found, err := t.read(ctx, k, k.String())
	if err != nil || found.exists() {
		return found, err
	}
	return t.read(ctx, k, k.oldPartitionKey())
}

func (t *table) read(ctx context.Context, k key, partitionKey string) (item, error) {
	reply, err := t.client.GetItem(remote.Reading(ctx), &dynamodb.GetItemInput{
		TableName: &t.name, Key: attributes{partitionKeyName: text(partitionKey)}, ConsistentRead: new(true),
	})
	if err != nil || reply.Item == nil {
		return item{Key: k, Status: notExists}, t.explain(err)
	}
	found, err := decodeItem(reply.Item)
	if err == nil && found.Key != k {
		err = fmt.Errorf("its external_resource_key is %s", found.Key)
	}
	if err != nil {
		return found, fault.Permanentf("table %s: the item %s cannot be read: %w", t.name, partitionKey, err)
	}
	return found, nil
}

// unchanged is the condition that the table still holds an item.
func unchanged(i item) (*string, attributes) {
	if !i.exists() {
		return new("attribute_not_exists(" + partitionKeyName + ")"), nil
	}
	return new("resource_status = :status AND time_stamp = :time"), attributes{":status": text(string(i.Status)), ":time": text(i.Time)}
}

// replace puts next in old's place.
func (t *table) replace(ctx context.Context, old, next item) error {
	encoded, err := next.encode()
	if err != nil {
		return err
	}
	condition, values := unchanged(old)
	oldKey := attributes{partitionKeyName: text(old.PartitionKey)}
	switch {
	case old.hasOldKey():
		absent, _ := unchanged(item{})
		_, err = t.client.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: []types.TransactWriteItem{
			{Put: &types.Put{TableName: &t.name, Item: encoded, ConditionExpression: absent}},
			{Delete: &types.Delete{TableName: &t.name, Key: oldKey, ConditionExpression: condition, ExpressionAttributeValues: values}},
		}})
	case old.with(next.Status) == next:
		values[":next"] = text(string(next.Status))
		_, err = t.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{
			TableName: &t.name, Key: oldKey, UpdateExpression: new("SET resource_status = :next"), ConditionExpression: condition, ExpressionAttributeValues: values,
		})
	default:
		_, err = t.client.PutItem(ctx, &dynamodb.PutItemInput{TableName: &t.name, Item: encoded, ConditionExpression: condition, ExpressionAttributeValues: values})
	}
	return t.explain(err)
}

// remove first removes a copy under the old key, which would else take the item's place.
func (t *table) remove(ctx context.Context, old item) error {
	if !old.hasOldKey() {
		twin, err := t.read(ctx, old.Key, old.Key.oldPartitionKey())
		if err == nil && twin.exists() {
			err = t.remove(ctx, twin)
		}
		if err != nil {
			return err
		}
	}
	condition, values := unchanged(old)
	_, err := t.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{
		TableName: &t.name, Key: attributes{partitionKeyName: text(old.PartitionKey)}, ConditionExpression: condition, ExpressionAttributeValues: values,
	})
	return t.explain(err)
}

// keys lists the resources for which a Job has ever run.
func (t *table) keys(ctx context.Context) (keys []key, _ error) {
	pages := dynamodb.NewScanPaginator(t.client, &dynamodb.ScanInput{
		TableName: &t.name, ConsistentRead: new(true), ProjectionExpression: new("external_resource_key, reconciliation.resource_hash"),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(remote.Reading(ctx))
		if err != nil {
			return nil, t.explain(err)
		}
		for _, attributes := range page.Items {
			// One that cannot be read is reported by the resource that it belongs to.
			var i item
			if attributevalue.UnmarshalMap(attributes, &i) == nil && i.everRan() {
				keys = append(keys, i.Key)
			}
		}
	}
	return keys, nil
}

func (t *table) explain(err error) error {
	_, outdated := errors.AsType[*types.ConditionalCheckFailedException](err)
	_, cancelled := errors.AsType[*types.TransactionCanceledException](err)
	switch {
	case err == nil:
		return nil
	case outdated || cancelled:
		return fault.Waitf("table %s: the item has just been changed by someone else", t.name)
	}
	return fmt.Errorf("table %s: %w", t.name, awsauth.Describe(err))
}
