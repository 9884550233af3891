package config

import (
	"errors"
	"fmt"
	"net"
	"strconv"
)

// CheckAddress takes HOST:PORT. Its error is worded to follow the name of the setting or flag.
func CheckAddress(address string) error {
	host, port, err := net.SplitHostPort(address)
	number, _ := strconv.ParseUint(port, 10, 16)
	if err != nil || host == "" || number == 0 {
		return fmt.Errorf("must be HOST:PORT, such as 10.0.0.5:4870, and not %.100q", address)
	}
	return nil
}

func (c *Config) checkPool() (err error) {
	for key, address := range map[string]*string{"pool.listen": &c.PoolListen, "pool.address": &c.PoolAddress} {
		if fault := CheckAddress(*address); *address != "" && fault != nil {
			*address, err = "", errors.Join(err, fmt.Errorf("%s %w", key, fault))
		}
	}
	return err
}
