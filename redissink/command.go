package redissink

import (
	"strconv"
	"time"
)

// A Write is what one record does to Redis. It may be empty.
type Write []Command

// A Command is any Redis command whose first argument is its only key. The functions
// here make the usual ones.
type Command struct {
	Name string
	// Key comes after the store's prefix.
	Key  string
	Args []string
}

func command(name, key string, args ...string) Command {
	return Command{Name: name, Key: key, Args: args}
}

// Set stores a string.
func Set(key, value string) Command { return command("SET", key, value) }

// Del removes a key.
func Del(key string) Command { return command("DEL", key) }

// Expire removes a key that long after the command is committed.
func Expire(key string, after time.Duration) Command {
	return command("PEXPIRE", key, strconv.FormatInt(after.Milliseconds(), 10))
}

// IncrBy adds to a counter.
func IncrBy(key string, n int64) Command { return command("INCRBY", key, strconv.FormatInt(n, 10)) }

// HSet stores a field of a hash.
func HSet(key, field, value string) Command { return command("HSET", key, field, value) }

// HDel removes a field of a hash.
func HDel(key, field string) Command { return command("HDEL", key, field) }

// HIncrBy adds to a field of a hash.
func HIncrBy(key, field string, n int64) Command {
	return command("HINCRBY", key, field, strconv.FormatInt(n, 10))
}

// RPush appends to a list.
func RPush(key, value string) Command { return command("RPUSH", key, value) }

// ZIncrBy adds to a member's score in a sorted set.
func ZIncrBy(key, member string, by float64) Command {
	return command("ZINCRBY", key, strconv.FormatFloat(by, 'g', -1, 64), member)
}
