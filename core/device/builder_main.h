// A *builder* is a child process that compiles OpenCL programs into the driver's cache on disk. It
// runs the same executable as its parent. Any program that links this library can serve as one,
// because a constructor function recognises argv[0] and takes over before main.
#pragma once

namespace gradport {

// The builder's argv[0]. Its argv[1] is the index of the device, and its stdin is a socket.
// A request is one byte that says whether to optimise, then the source. A reply is one byte with a
// status code, then its message. FAILED_PRECONDITION means that the device gave it no context.
extern const char* const kBuilderName;

}  // namespace gradport
