ARG BASE=debian:12

FROM ${BASE} AS build
WORKDIR /source
COPY . .
RUN ./dev build && strip build/bin/gradport-server build/bin/gradport
# Lists the packages that hold the programs' libraries, so that no second list needs keeping.
RUN ldd build/bin/gradport-server build/bin/gradport | awk '$2 == "=>" { print "*/" $1 }' \
    | sort -u | xargs dpkg-query --search | cut -d : -f 1 | sort -u > packages.txt

FROM ${BASE}
COPY --from=build /source/packages.txt /tmp/
RUN apt-get update \
    && xargs apt-get install --yes --no-install-recommends pocl-opencl-icd < /tmp/packages.txt \
    && rm -r /var/lib/apt/lists /tmp/packages.txt
# NVIDIA's container runtime mounts the library, but does not register it.
RUN echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build /source/build/bin/gradport-server /source/build/bin/gradport /usr/local/bin/

# Both drivers keep compiled kernels in the home folder.
RUN useradd --create-home --uid 10001 gradport
USER 10001
WORKDIR /home/gradport
EXPOSE 50051
ENTRYPOINT ["gradport-server", "--listen", "0.0.0.0:50051"]
