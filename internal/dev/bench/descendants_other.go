//go:build !linux

package main

import "errors"

func descendantsCPU() (float64, error) { return 0, errors.New("CPU is measured on Linux only") }
