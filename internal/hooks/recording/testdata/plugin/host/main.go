// Command host calls the plugin that its argument names.
package main

import (
	"fmt"
	"os"
	"plugin"
)

func main() {
	p, err := plugin.Open(os.Args[1])
	if err != nil {
		panic(err)
	}
	stock, err := p.Lookup("Stock")
	if err != nil {
		panic(err)
	}
	stock.(func())()
	fmt.Println("ready")
}
