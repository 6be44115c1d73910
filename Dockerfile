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
# PoCL links with clang's driver, whose packages bring much that it never uses.
RUN apt-get update \
    && xargs apt-get install --yes --no-install-recommends pocl-opencl-icd tini < /tmp/packages.txt \
    && rm -rf /var/lib/apt/lists /var/cache/apt /tmp/packages.txt \
        /usr/include /usr/lib32 /usr/share/locale /usr/share/man /usr/bin/*gold /usr/bin/*dwp \
        /usr/lib/llvm-*/lib/clang/*/lib /usr/lib/llvm-*/lib/*Polly* /usr/lib/*/libclang-[0-9]* \
        /usr/lib/gcc/*/*/lib*san.a /usr/lib/gcc/*/*/libstdc++.a /usr/lib/*/lib*san.so.* \
        /usr/lib/*/libc.a /usr/lib/*/libm-*.a /usr/lib/*/libmvec.a /usr/lib/*/libgprofng.*
# NVIDIA's container runtime mounts the library, but does not register it.
RUN echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
# GKE mounts it here, and does not tell the dynamic linker.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
COPY --from=build /source/build/bin/gradport-server /source/build/bin/gradport /usr/local/bin/

# Jobs and compiled kernels go in the volume.
RUN useradd --create-home --uid 10001 gradport \
    && install --directory --owner gradport /var/lib/gradport
USER 10001
WORKDIR /home/gradport
VOLUME /var/lib/gradport
ENV GRADPORT_LISTEN=0.0.0.0:50051 GRADPORT_HEALTH_LISTEN=0.0.0.0:50052 \
    GRADPORT_STATE_DIR=/var/lib/gradport
HEALTHCHECK --start-period=2m CMD ["gradport-server", "--check-health"]
EXPOSE 50051
# As process 1, a program would ignore the signals that it leaves to their defaults.
ENTRYPOINT ["tini", "-s", "--", "gradport-server"]
