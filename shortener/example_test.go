package shortener_test

import (
	"context"
	"fmt"
	"log"

	"example.com/urlshort/shortener"
)

func Example() {
	ctx := context.Background()
	service := shortener.New(shortener.Options{})

	link, err := service.Shorten(ctx, shortener.Caller{}, shortener.Request{
		Settings: shortener.Settings{URL: "https://go.dev/doc"},
	})
	if err != nil {
		log.Fatal(err)
	}
	to, _ := service.Resolve(ctx, shortener.Visit{Code: link.Code})
	link, _ = service.Get(ctx, link.Code)

	fmt.Println(len(link.Code), "characters,", to.Status, "to", to.Location, "and", link.Hits, "hit")
	// Output: 8 characters, 302 to https://go.dev/doc and 1 hit
}

func ExampleReasonOf() {
	service := shortener.New(shortener.Options{})

	_, err := service.Shorten(context.Background(), shortener.Caller{}, shortener.Request{
		Settings: shortener.Settings{URL: "javascript:alert(1)"},
	})
	fmt.Println(shortener.ReasonOf(err))
	// Output: invalid_url
}
