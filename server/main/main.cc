// gradport-server: one process, one device.

#include "server/main/serve.h"

int main(int argc, char** argv) { return gradport::RunServerProgram(argc, argv, gradport::Serve); }
