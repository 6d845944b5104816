package main

import (
	"testing"

	"github.com/stretchr/testify/suite"

	"example.com/urlshort/internal/apitest"
)

func TestAPI(t *testing.T) { suite.Run(t, &apitest.Suite{Main: run}) }
