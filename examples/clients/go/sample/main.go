// Draws from the posterior of a line, and prints each parameter's summary.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"google.golang.org/grpc"

	pb "gradport/v1"
)

const text = `
data x, y
param a, b
y ~ normal(a + b * x, 1)`

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	ctx := context.Background()
	connection, err := grpc.Dial(os.Args[1], grpc.WithInsecure())
	check(err)
	defer connection.Close()
	client := pb.NewGradportClient(connection)

	model, err := client.Compile(ctx, &pb.ModelDefinition{
		Source: &pb.ModelDefinition_Text{Text: text},
		Data: map[string]*pb.Array{
			"x": {Values: []float64{0, 1, 2}},
			"y": {Values: []float64{1, 3, 4}},
		},
	})
	check(err)
	defer client.Release(ctx, &pb.ReleaseRequest{Handles: []string{model.Handle}})

	// The stream has progress reports and draws, and last their summary.
	stream, err := client.Sample(ctx, &pb.SampleRequest{Model: model.Handle, Seed: 1, Numbers: true})
	check(err)
	draws := map[string][]float64{}
	var summary *pb.SampleSummary
	for event, err := stream.Recv(); err != io.EOF; event, err = stream.Recv() {
		check(err)
		for name, array := range event.GetDraws().GetParameters() {
			draws[name] = append(draws[name], array.Values...)
		}
		summary = event.GetSummary()
	}

	for _, v := range summary.Variables {
		fmt.Printf("%s: %d draws, mean %.3f, sd %.3f\n",
			v.Name, len(draws[v.Name]), v.Mean.Values[0], v.Sd.Values[0])
	}
	for _, warning := range summary.Warnings {
		log.Print(warning)
	}
}
