package main

import (
	"context"

	"github.com/goccy/go-graphviz"
	"github.com/goccy/go-graphviz/gvc"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
)

// maxInches bounds each side of a picture, and so its memory: at 96 pixels to the
// inch and 4 bytes to the pixel, to about 230 MiB.
const maxInches = 80

// prepareForPNG bounds the picture, and gives it a font that is built in and
// about as wide as the Helvetica that boxes are measured for. The renderer's own
// choice depends on the machine, and is sized for 72 pixels to the inch, not 96.
func prepareForPNG(graph *graphviz.Graph) error {
	typeface, err := opentype.Parse(goregular.TTF)
	if err != nil {
		return err
	}
	gvc.SetFontLoader(func(_ context.Context, job *gvc.Job, wanted *gvc.TextFont) (font.Face, error) {
		return opentype.NewFace(typeface, &opentype.FaceOptions{Size: wanted.Size() * job.Scale().X(), DPI: 72})
	})
	graph.SetSize(maxInches, maxInches)
	return nil
}
