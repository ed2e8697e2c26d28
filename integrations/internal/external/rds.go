package external

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"qfleet/internal/compat/py"
)

// Terraform gets this long to wind down before its Job is killed.
const graceMinutes = 5

func (b *builder) rds() error {
	if err := b.resolveRDS(); err != nil {
		return err
	}
	limit := b.recipe.Module.TimeoutMinutes
	if !b.data.Has("timeouts") {
		if limit < graceMinutes {
			return fmt.Errorf("timeouts must be given, as the module's %d minutes leave no room for the default", limit)
		}
		timeout := fmt.Sprintf("%dm", limit-graceMinutes)
		b.data.Set("timeouts", py.DictOf("create", timeout, "update", timeout, "delete", timeout))
	}
	return checkTimeouts(py.At(b.data, "timeouts"), limit)
}

// resolveRDS does the part that a replica's data depends on too.
func (b *builder) resolveRDS() error {
	b.data.Set("output_prefix", b.key.outputPrefix())
	if _, err := b.inline(b.data); err != nil {
		return err
	}
	if target, ok := py.At(b.data, "blue_green_deployment", "target").(*py.Dict); ok && py.Truth(py.At(target, "parameter_group")) {
		if _, err := b.inline(target); err != nil {
			return fmt.Errorf("blue_green_deployment.target.%w", err)
		}
	}
	if py.At(b.data, "replica_source") != nil {
		if err := b.describeSource(); err != nil {
			return err
		}
	}
	if zone := py.At(b.data, "availability_zone"); zone != nil && !b.data.Has("region") {
		text, _ := zone.(string)
		last, size := utf8.DecodeLastRuneInString(text)
		if !unicode.IsLetter(last) || size == len(text) {
			return fmt.Errorf("availability_zone %s is not a region and a letter, such as us-east-1a", py.Repr(zone))
		}
		b.data.Set("region", text[:len(text)-size])
	}
	if id := py.At(b.data, "kms_key_id"); py.Truth(id) && !strings.HasPrefix(py.Str(id), "arn:") {
		_, err := b.find("kms_key_id", b.key.sibling("kms", py.Str(id)))
		return err
	}
	return nil
}

func (b *builder) describeSource() error {
	source, err := b.related("replica_source", "rds")
	if err != nil {
		return err
	}
	source.replicas = append(slices.Clip(b.replicas), b.key)
	if slices.Contains(source.replicas, source.key) {
		return fmt.Errorf("replica_source: %s is a replica of itself", source.key)
	}
	if err := source.resolveRDS(); err != nil {
		return source.blame("replica_source", err)
	}
	region := py.At(source.data, "region")
	if !py.Truth(region) {
		region = source.account.DefaultRegion
	}
	b.data.Set("replica_source", py.DictOf("identifier", source.key.ID, "region", region, "blue_green_deployment", py.At(source.data, "blue_green_deployment")))
	if !source.deleted() {
		b.recipe.Source = &source.key
	}
	return nil
}

var timeoutFormat = regexp.MustCompile(`^(?:(\d{1,9})h)?\s*(?:(\d{1,9})m)?$`)

func checkTimeouts(value any, limit int) error {
	timeouts, ok := value.(*py.Dict)
	if !ok && py.Truth(value) {
		return errors.New("timeouts is not a mapping of create, update and delete")
	}
	for operation, timeout := range timeouts.All() {
		if !slices.Contains([]any{"create", "update", "delete"}, operation) {
			return fmt.Errorf("timeouts has %s, and may only have create, update and delete", py.Repr(operation))
		}
		match := timeoutFormat.FindStringSubmatch(py.Str(timeout))
		if match == nil {
			return fmt.Errorf("timeouts.%s: %s is not hours and minutes, such as 2h30m", operation, py.Repr(timeout))
		}
		hours, _ := strconv.Atoi(match[1]) // Each is digits, or empty.
		minutes, _ := strconv.Atoi(match[2])
		if hours*60+minutes >= limit {
			return fmt.Errorf("timeouts.%s: %s must be less than the module's reconcile_timeout_minutes, %d", operation, timeout, limit)
		}
	}
	return nil
}
