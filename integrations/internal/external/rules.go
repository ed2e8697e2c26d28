package external

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"qfleet/internal/compat/py"
)

func (b *builder) elastiCache() error {
	b.data.Set("output_prefix", b.key.outputPrefix())
	if !b.data.Has("replication_group_id") {
		b.data.Set("replication_group_id", b.key.ID)
	}
	labels, err := parseObject("the environment's labels", b.namespace.Environment.Labels)
	if err != nil {
		return err
	}
	b.data.Set("environment", "production")
	if labels.Has("type") {
		b.data.Set("environment", py.At(labels, "type"))
	}
	mode := take(b.data, "cluster_mode")
	members, ok := mode.(*py.Dict)
	if !ok && py.Truth(mode) {
		return errors.New("cluster_mode is not a mapping")
	}
	update(b.data, members)

	group, err := b.inline(b.data)
	if err != nil || group.Len() == 0 {
		return err
	}
	suffix := py.At(group, "name")
	if !py.Truth(suffix) {
		suffix = "pg"
	}
	groupName := py.Str(py.At(b.data, "replication_group_id")) + "-" + py.Str(suffix)
	if given := py.At(b.data, "parameter_group_name"); py.Truth(given) && py.Str(given) != groupName {
		return fmt.Errorf("parameter_group_name is %s, but parameter_group makes one named %s; drop the former", py.Str(given), groupName)
	}
	group.Set("name", groupName)
	b.data.Set("parameter_group_name", groupName)
	return nil
}

func (b *builder) msk() error {
	b.data.Set("output_prefix", b.key.outputPrefix())
	b.data.Set("scram_users", py.NewDict())
	if py.Truth(py.At(b.data, "client_authentication", "sasl", "scram")) {
		text, err := py.MarshalJSON(take(b.data, "users"))
		if err != nil || json.Unmarshal(text, &b.recipe.Users) != nil || len(b.recipe.Users) == 0 {
			return errors.New("users must list names and secrets, as client_authentication.sasl.scram is on")
		}
	}
	subnets := len(py.ListAt(b.data, "broker_node_group_info", "client_subnets"))
	if subnets == 0 {
		return errors.New("broker_node_group_info.client_subnets must list subnets")
	}
	count := py.At(b.data, "number_of_broker_nodes")
	if brokers, err := strconv.ParseFloat(py.Repr(count), 64); err != nil || math.Mod(brokers, float64(subnets)) != 0 {
		return fmt.Errorf("number_of_broker_nodes is %s, and must be a multiple of the %d client_subnets", py.Repr(count), subnets)
	}
	return nil
}

func (b *builder) mskConnect() error {
	b.data.Set("output_prefix", b.key.outputPrefix())
	cluster, err := b.related("msk_cluster", "msk")
	if err != nil {
		return err
	}
	b.recipe.Brokers = b.vaultPath(cluster.declaration)
	nodes, _ := py.At(cluster.data, "broker_node_group_info").(*py.Dict)
	if !nodes.Has("client_subnets") || !nodes.Has("security_groups") {
		return cluster.blame("msk_cluster", errors.New("broker_node_group_info must have client_subnets and security_groups"))
	}
	b.data.Set("vpc", py.DictOf("subnets", py.At(nodes, "client_subnets"), "security_groups", py.At(nodes, "security_groups")))
	if plugin := py.At(b.data, "custom_plugin"); py.Truth(plugin) {
		if py.At(plugin, "s3_bucket") == nil {
			return errors.New("custom_plugin has no s3_bucket")
		}
		fields := plugin.(*py.Dict)
		fields.Set("s3_bucket_arn", "arn:aws:s3:::"+py.Str(take(fields, "s3_bucket")))
	}
	if !py.Truth(py.At(b.data, "connector_configuration")) {
		return errors.New("connector_configuration must not be empty")
	}
	return nil
}

func (b *builder) vpcEndpoint() error {
	vpc, private := take(b.data, "vpc"), []any{}
	for _, subnet := range py.ListAt(vpc, "subnets") {
		if py.At(subnet, "privacy") == "private" {
			private = append(private, py.At(subnet, "id"))
		}
	}
	update(b.data, py.DictOf("vpc_id", py.At(vpc, "vpc_id"), "subnet_ids", private, "region", py.At(vpc, "region")))
	return nil
}

func (b *builder) vpcEndpointService() error {
	principals := []any{}
	for _, cluster := range py.ListAt(take(b.data, "allowed_consumer_clusters")) {
		if account := py.At(cluster, "spec", "account"); account != nil {
			principals = append(principals, "arn:aws:iam::"+py.Str(py.At(account, "uid"))+":user/"+py.Str(py.At(account, "terraformUsername")))
		}
	}
	b.data.Set("allowed_principal_arns", append(principals, py.ListAt(b.data, "allowed_principal_arns")...))
	return nil
}
