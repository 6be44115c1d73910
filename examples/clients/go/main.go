// Fits a line by gradient ascent, with a client generated from the .proto files alone.
package main

import (
	"context"
	"fmt"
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

	stream, err := client.EvaluateStream(ctx)
	check(err)
	theta := make([]float64, model.FlatSize)
	for step := 0; step < 200; step++ {
		check(stream.Send(&pb.EvaluateRequest{
			Subject:  &pb.EvaluateRequest_Model{Model: model.Handle},
			Flat:     &pb.Array{Values: theta},
			Gradient: true,
			Format:   &pb.ResultFormat{Encoding: pb.ResultFormat_ENCODING_NUMBERS},
		}))
		reply, err := stream.Recv()
		check(err)
		for k, slope := range reply.FlatGradient.Values {
			theta[k] += 0.2 * slope
		}
	}
	check(stream.CloseSend())

	for _, parameter := range model.Parameters {
		fmt.Printf("%s = %.6f\n", parameter.Name, theta[parameter.FlatOffset])
	}
}
