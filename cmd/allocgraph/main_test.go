package main

import (
	"bytes"
	"image/color"
	"image/png"
	"io"
	"strings"
	"testing"

	"github.com/goccy/go-graphviz"
)

func drawPNG(t *testing.T, dot string) *bytes.Buffer {
	t.Helper()
	var out bytes.Buffer
	if err := draw(t.Context(), &out, graphviz.PNG, strings.NewReader(dot)); err != nil {
		t.Fatal(err)
	}
	return &out
}

func TestBoxesAreFilledAndArrowsAreNot(t *testing.T) {
	picture, err := png.Decode(drawPNG(t, `digraph {
		node [shape=box style="filled,rounded" fillcolor="#ff0000" width=2]
		edge [color="#0000ff" penwidth=2]
		a -> b -> c -> d -> e; a -> e; e -> a
	}`))
	if err != nil {
		t.Fatal(err)
	}
	pixels := map[color.Color]int{}
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			pixels[color.RGBAModel.Convert(picture.At(x, y))]++
		}
	}
	const boxes = 5 * 144 * 36 * pixelsPerPoint * pixelsPerPoint
	red, blue := pixels[color.RGBA{R: 255, A: 255}], pixels[color.RGBA{B: 255, A: 255}]
	if red < boxes*0.8 || red > boxes || blue == 0 || blue > boxes/8 {
		t.Errorf("%d red pixels in boxes of %v, and %d blue ones", red, boxes, blue)
	}
}

func TestPNGShowsBackslashesAndCharactersThatTheFontLacks(t *testing.T) {
	box := func(label string) []byte {
		return drawPNG(t, `digraph { a [shape=box fixedsize=true width=4 label="`+label+`"] }`).Bytes()
	}
	if bytes.Equal(box(`x\\\"y\\\\\nfirst`), box(`x\\\"y\\\\\nother`)) {
		t.Error("the line after backslashes is lost")
	}
	if bytes.Equal(box("世"), box("界")) {
		t.Error("two names look the same")
	}
}

func TestBadInput(t *testing.T) {
	for _, dot := range []string{"", "not a graph {", strings.Repeat(" ", maxGraphBytes) + "digraph {}"} {
		if err := draw(t.Context(), io.Discard, graphviz.SVG, strings.NewReader(dot)); err == nil {
			t.Errorf("%.20q was drawn", dot)
		}
	}
}
