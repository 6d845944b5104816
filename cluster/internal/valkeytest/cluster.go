package valkeytest

import (
	"net"
	"strconv"
	"testing"
)

// A Cluster is three primaries, each with a third of the slots.
type Cluster struct {
	Primaries []*Server
	Replicas  []*Server // none, or one for each primary
}

// StartCluster starts a cluster that fails over a few seconds after a primary dies.
func StartCluster(t testing.TB, replicas bool) Cluster {
	t.Helper()
	const shards, slots = 3, 16384
	var c Cluster
	var all []*Server
	start := func() *Server {
		s := Start(t, "--cluster-enabled", "yes", "--cluster-node-timeout", "2000", "--cluster-require-full-coverage", "no")
		all = append(all, s)
		return s
	}
	for i := range shards {
		s := start()
		s.Do("CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1))
		s.Do("CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(i*slots/shards), strconv.Itoa((i+1)*slots/shards-1))
		if c.Primaries = append(c.Primaries, s); replicas {
			c.Replicas = append(c.Replicas, start())
		}
	}
	for i, s := range all {
		for _, other := range all[:i] {
			host, port, _ := net.SplitHostPort(other.Addr)
			s.Do("CLUSTER", "MEET", host, port, other.busPort)
		}
	}
	for i, replica := range c.Replicas {
		replica.Await("OK", "CLUSTER", "REPLICATE", c.Primaries[i].ID())
	}
	for i, replica := range c.Replicas {
		c.Primaries[i].Await("state=online", "INFO", "replication")
		replica.Await("master_link_status:up", "INFO", "replication")
		replica.Await("aof_rewrite_in_progress:0", "INFO", "persistence")
		for _, s := range all { // a primary votes only for a replica that it knows
			s.Await(replica.Addr, "CLUSTER", "REPLICAS", c.Primaries[i].ID())
		}
	}
	for _, s := range all {
		s.Await("cluster_slots_ok:16384", "CLUSTER", "INFO")
		s.Await("cluster_state:ok", "CLUSTER", "INFO")
	}
	return c
}

// URL returns the value for -valkey.
func (c Cluster) URL() string { return c.Primaries[0].URL() }

// ID returns the server's name in its cluster.
func (s *Server) ID() string { return s.Do("CLUSTER", "MYID") }

// OnBoth runs a test on one server, and on a cluster.
func OnBoth(t *testing.T, test func(t *testing.T, url string)) {
	t.Run("server", func(t *testing.T) { test(t, Start(t).URL()) })
	t.Run("cluster", func(t *testing.T) { test(t, StartCluster(t, false).URL()) })
}
