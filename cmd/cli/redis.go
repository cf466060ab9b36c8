package cli

func (o *options) redisSettings() []setting {
	return []setting{
		{"redis", runOnly, choice(&o.Redis), "`URL` of a Redis for checkpoints: redis://, redis+sentinel:// or redis+cluster://; rediss for TLS"},
	}
}
