package awsauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"qfleet/internal/clients/remote"
)

// Refusal is nil unless the service answered, and said no.
func Refusal(err error) *smithyhttp.Response {
	e, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || e.Response == nil || e.Response.Response == nil {
		return nil
	}
	if e.HTTPStatusCode() < http.StatusMultipleChoices {
		return nil
	}
	return e.Response
}

var errorCode = regexp.MustCompile(`^(AWS\.SimpleQueueService\.)?([A-Z][a-z]+){2,8}$`)

// Describe keeps a service's code but not its message, which can quote the credentials.
func Describe(err error) error {
	if denied := remote.Denied(err); denied != nil {
		return denied
	}
	operation, ok := errors.AsType[*smithy.OperationError](err)
	if !ok {
		return err
	}
	_, sent := errors.AsType[*smithyhttp.ResponseError](err)
	interrupted := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
	if !sent && !interrupted {
		return errors.New("no request can be made: check the name, region and credentials")
	}
	refusal := Refusal(err)
	if refusal == nil {
		return remote.Brief(err)
	}
	if e, ok := errors.AsType[smithy.APIError](err); ok && errorCode.MatchString(e.ErrorCode()) {
		return fmt.Errorf("%s answers %d %s", operation.Service(), refusal.StatusCode, e.ErrorCode())
	}
	return fmt.Errorf("%s answers %s", operation.Service(), remote.Status(refusal.StatusCode))
}
