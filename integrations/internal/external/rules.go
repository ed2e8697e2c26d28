package external

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"qfleet/internal/py"
)

func (b *builder) elastiCache() error {
	b.data.Set("output_prefix", b.key.outputPrefix())
	if !has(b.data, "replication_group_id") {
		b.data.Set("replication_group_id", b.key.ID)
	}
	labels, err := parseObject("the environment's labels", b.namespace.Environment.Labels)
	if err != nil {
		return err
	}
	if b.data.Set("environment", "production"); has(labels, "type") {
		b.data.Set("environment", at(labels, "type"))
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
	suffix := at(group, "name")
	if !py.Truth(suffix) {
		suffix = "pg"
	}
	groupName := py.Str(at(b.data, "replication_group_id")) + "-" + py.Str(suffix)
	if given := at(b.data, "parameter_group_name"); py.Truth(given) && py.Str(given) != groupName {
		return fmt.Errorf("parameter_group_name is %s, but parameter_group makes one named %s; drop the former", py.Str(given), groupName)
	}
	group.Set("name", groupName)
	b.data.Set("parameter_group_name", groupName)
	return nil
}

func (b *builder) msk() error {
	b.data.Set("output_prefix", b.key.outputPrefix())
	if b.data.Set("scram_users", py.NewDict()); py.Truth(at(b.data, "client_authentication", "sasl", "scram")) {
		text, err := py.MarshalJSON(take(b.data, "users"))
		if err != nil || json.Unmarshal(text, &b.recipe.Users) != nil || len(b.recipe.Users) == 0 {
			return errors.New("users must list names and secrets, as client_authentication.sasl.scram is on")
		}
	}
	subnets := len(list(at(b.data, "broker_node_group_info", "client_subnets")))
	if subnets == 0 {
		return errors.New("broker_node_group_info.client_subnets must list subnets")
	}
	count := at(b.data, "number_of_broker_nodes")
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
	nodes, _ := at(cluster.data, "broker_node_group_info").(*py.Dict)
	if !has(nodes, "client_subnets") || !has(nodes, "security_groups") {
		return cluster.blame("msk_cluster", errors.New("broker_node_group_info must have client_subnets and security_groups"))
	}
	b.data.Set("vpc", py.DictOf("subnets", at(nodes, "client_subnets"), "security_groups", at(nodes, "security_groups")))
	if plugin := at(b.data, "custom_plugin"); py.Truth(plugin) {
		if at(plugin, "s3_bucket") == nil {
			return errors.New("custom_plugin has no s3_bucket")
		}
		fields := plugin.(*py.Dict)
		fields.Set("s3_bucket_arn", "arn:aws:s3:::"+py.Str(take(fields, "s3_bucket")))
	}
	if !py.Truth(at(b.data, "connector_configuration")) {
		return errors.New("connector_configuration must not be empty")
	}
	return nil
}

func (b *builder) vpcEndpoint() error {
	vpc, private := take(b.data, "vpc"), []any{}
	for _, subnet := range list(at(vpc, "subnets")) {
		if at(subnet, "privacy") == "private" {
			private = append(private, at(subnet, "id"))
		}
	}
	update(b.data, py.DictOf("vpc_id", at(vpc, "vpc_id"), "subnet_ids", private, "region", at(vpc, "region")))
	return nil
}

func (b *builder) vpcEndpointService() error {
	principals := []any{}
	for _, cluster := range list(take(b.data, "allowed_consumer_clusters")) {
		if account := at(cluster, "spec", "account"); account != nil {
			principals = append(principals, "arn:aws:iam::"+py.Str(at(account, "uid"))+":user/"+py.Str(at(account, "terraformUsername")))
		}
	}
	b.data.Set("allowed_principal_arns", append(principals, list(at(b.data, "allowed_principal_arns"))...))
	return nil
}
