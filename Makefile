# A thin layer over CMake and CTest. docs/contributing.md describes the targets.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
SANITIZED = $(BUILD)-sanitized
AARCH64 = $(BUILD)-aarch64
# Those of the code that differs on AArch64, and some that a signed char would matter to.
AARCH64_TESTS = cuda.test_lookup runtime.test_stacks runtime.test_work_queue base.test_text ptx.test_parse sass.test_builder
CONFIGURE = cmake -S . -B $(BUILD) --log-level=NOTICE $(CMAKE_FLAGS)
CTEST = ctest --output-on-failure --no-tests=error
PYTHON_SOURCES = $(shell find bench examples python src tests -name '*.py')
C_SOURCES = $(shell find src tests examples -name '*.[ch]' -not -path 'tests/cases/*')

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all configure everything packages test-packages test test-gpu test-workloads test-install test-pip test-aarch64 test-stress fuzz bench bench-cold bench-cuda bench-growth bench-opencl bench-operators bench-python bench-rewrite bench-sim bench-traces bench-wide demo lint install package wheel clean

# The product alone, which needs nothing of the tests'.
all:
	$(CONFIGURE) -DGPUSAN_TESTS=OFF
	cmake --build $(BUILD) -j $(JOBS) --target gpusan gpusan_preload manual

configure:
	$(CONFIGURE) -DGPUSAN_TESTS=ON

everything: configure
	cmake --build $(BUILD) -j $(JOBS)

packages:
	@cmake/install-packages

test-packages:
	@cmake/install-packages python3 libcmocka-dev

test: test-packages everything
	@cmake/install-packages file $$(python3 -B tests/workloads/run_workloads.py --quick --list-packages)
	cmake -S . -B $(SANITIZED) --log-level=NOTICE -DGPUSAN_SANITIZE=ON $(CMAKE_FLAGS)
	cmake --build $(SANITIZED) -j $(JOBS) --target host_tests
	$(CTEST) --test-dir $(SANITIZED) -j $(JOBS) -L '^(unit|cli)$$'
	$(CTEST) --test-dir $(BUILD) -j $(JOBS)

test-gpu: everything
	@python3 tests/tools/gpu.py >/dev/null
	$(CTEST) --test-dir $(BUILD) -L '^gpu$$'

test-workloads: test-packages all
	@cmake/install-packages $$(python3 -B tests/workloads/run_workloads.py --list-packages)
	python3 -B tests/workloads/run_workloads.py --gpusan $(BUILD)/bin/gpusan

test-install: test-packages
	PYTHONPATH=tests/tools python3 -B tests/install/test_install.py

test-pip: test-packages wheel
	@cmake/install-packages git python3-venv
	PYTHONPATH=tests/tools python3 -B tests/install/test_pip.py $(BUILD)

test-aarch64: test-packages $(AARCH64)/sysroot
	@cmake/install-packages gcc-aarch64-linux-gnu libstdc++-12-dev-arm64-cross qemu-user
	cmake -S . -B $(AARCH64) --log-level=NOTICE -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake \
		-DCMAKE_SYSROOT=$(abspath $(AARCH64))/sysroot -DCMAKE_C_FLAGS_RELWITHDEBINFO="-O2 -DNDEBUG" $(CMAKE_FLAGS)
	cmake --build $(AARCH64) -j $(JOBS) --target gpusan manual $(subst .,_,$(AARCH64_TESTS))
	$(CTEST) --test-dir $(AARCH64) -j $(JOBS) -R "^($$(echo $(AARCH64_TESTS) | tr ' ' '|'))$$"

$(AARCH64)/sysroot:
	cmake/aarch64-sysroot $@

test-stress: test-packages configure
	cmake --build $(BUILD) -j $(JOBS) --target stress
	STRESS_ROUNDS=1000000 $(CTEST) --test-dir $(BUILD) -R '^stress\.' -V
	cmake -S . -B $(BUILD)-threads --log-level=NOTICE -DGPUSAN_SANITIZE_THREADS=ON $(CMAKE_FLAGS)
	cmake --build $(BUILD)-threads -j $(JOBS) --target stress
	$(CTEST) --test-dir $(BUILD)-threads -R '^stress\.'

fuzz: test-packages
	@cmake/install-packages clang libclang-rt-dev
	cmake -S . -B $(BUILD)-fuzz --log-level=NOTICE -DCMAKE_C_COMPILER=clang -DGPUSAN_SANITIZE=ON -DGPUSAN_FUZZ=ON
	cmake --build $(BUILD)-fuzz -j $(JOBS) --target fuzzers
	python3 -B tests/fuzz/run.py $(BUILD)-fuzz/tests/fuzz $(if $(SECONDS_EACH),--seconds $(SECONDS_EACH))

bench: bench-opencl
	@if python3 tests/tools/gpu.py >/dev/null 2>&1; then $(MAKE) bench-cuda; else echo "No NVIDIA GPU: CUDA is left out."; fi

bench-opencl: test-packages all
	$(CC) -O1 -g bench/opencl/bench.c -lOpenCL -o $(BUILD)/bench-opencl
	for options in --mode=guard --mode=exact --no-proofs; do echo "gpusan $$options"; \
		python3 tests/tools/opencl.py python3 bench/score_speed.py --tool "$(BUILD)/bin/gpusan $$options" --rounds 7 \
			$(BUILD)/bench-opencl || exit; done
	OCL_ICD_VENDORS=pocl.icd python3 bench/score_speed.py --tool $(BUILD)/bin/gpusan --rounds 1 \
		--peer oclgrind --peer-shrink 200 $(BUILD)/bench-opencl
	for name in unproved irregular; do $(CC) -O1 -g bench/opencl/$$name.c -lOpenCL -o $(BUILD)/bench-$$name && \
		OCL_ICD_VENDORS=pocl.icd python3 bench/score_speed.py --tool $(BUILD)/bin/gpusan --rounds 5 \
			$(BUILD)/bench-$$name || exit; done
	$(CC) -O1 -g bench/opencl/scale.c -lOpenCL -o $(BUILD)/bench-scale
	for tool in "" "$(BUILD)/bin/gpusan" "$(BUILD)/bin/gpusan --mode=guard"; do for scale in 1 10; do \
		echo "$$tool bench-scale $$scale"; OCL_ICD_VENDORS=pocl.icd $$tool $(BUILD)/bench-scale $$scale || exit; done; done

bench-rewrite: configure
	$(if $(CUBINS),,$(error Name a cubin or a folder of them, as in: make bench-rewrite CUBINS=cubins))
	cmake --build $(BUILD) -j$(JOBS) --target rewrite_time
	$(BUILD)/bench/rewrite_time $(CUBINS)

bench-sim: all
	python3 bench/sim_speed.py --gpusan $(BUILD)/bin/gpusan

BUILD_BENCH_CUDA = arch=$$(python3 tests/tools/gpu.py) && nvcc -O2 -arch=$$arch -lineinfo bench/cuda/bench.cu -o $(BUILD)/bench-cuda

bench-traces: all
	$(BUILD_BENCH_CUDA)
	python3 bench/sim_traces.py --gpusan $(BUILD)/bin/gpusan --folder $(BUILD)/traces --record $(BUILD)/bench-cuda
	python3 bench/sim_speed.py --gpusan $(BUILD)/bin/gpusan $(BUILD)/traces/*.trace

bench-cuda: all
	$(BUILD_BENCH_CUDA)
	python3 bench/score_speed.py --tool $(BUILD)/bin/gpusan --rounds 11 --peer compute-sanitizer $(BUILD)/bench-cuda
	python3 bench/score_speed.py --tool "$(BUILD)/bin/gpusan --no-proofs" $(BUILD)/bench-cuda
	python3 bench/peak_memory.py --tool $(BUILD)/bin/gpusan $(BUILD)/bench-cuda all tree malloc
	for kernels in 3 1000; do nvcc -O2 -arch=$$(python3 tests/tools/gpu.py) -lineinfo -DKERNELS=$$kernels \
		bench/cuda/startup.cu -o $(BUILD)/startup-$$kernels || exit; done
	python3 bench/startup_time.py --tool $(BUILD)/bin/gpusan $(BUILD)/startup-3 $(BUILD)/startup-1000

bench-cold: all
	nvcc -O2 -std=c++17 -arch=$$(python3 tests/tools/gpu.py) -lineinfo bench/cuda/cold.cu -o $(BUILD)/bench-cold
	python3 -B bench/cold_start.py --tool $(BUILD)/bin/gpusan --peer compute-sanitizer $(BUILD)/bench-cold
	for each in jax:jax cupy:cupy torch:eager torch:compiled; do \
		! python3 -c "import $${each%:*}" 2>/dev/null || python3 -B bench/cold_start.py --tool $(BUILD)/bin/gpusan \
		--peer compute-sanitizer --rounds 1 python3 bench/python/first_run.py $${each#*:} || exit; done

bench-wide: all
	nvcc -O2 -arch=$$(python3 tests/tools/gpu.py) -lineinfo bench/cuda/wide.cu -o $(BUILD)/bench-wide
	python3 -B bench/score_speed.py --tool $(BUILD)/bin/gpusan --peer compute-sanitizer $(BUILD)/bench-wide
	if python3 -c 'import triton' 2>/dev/null; then python3 -B bench/score_speed.py --tool $(BUILD)/bin/gpusan \
		--peer compute-sanitizer --peer-argument=--once python3 bench/python/compiled.py && \
		python3 -B bench/score_speed.py --tool $(BUILD)/bin/gpusan python3 bench/python/triton_kernels.py; fi
	nvcc -O2 -arch=$$(python3 tests/tools/gpu.py) -lineinfo bench/cuda/allocations.cu -o $(BUILD)/bench-allocations
	for count in 2000 20000; do python3 -B bench/score_speed.py --tool $(BUILD)/bin/gpusan $(BUILD)/bench-allocations $$count || exit; done
	nvcc -O2 -arch=$$(python3 tests/tools/gpu.py) -lineinfo bench/cuda/pointers.cu -o $(BUILD)/bench-pointers
	python3 -B bench/score_speed.py --tool $(BUILD)/bin/gpusan $(BUILD)/bench-pointers

bench-operators: all
	python3 -B bench/score_speed.py --tool "$(BUILD)/bin/gpusan --stats --json=$(BUILD)/operators.jsonl --log-file=$(BUILD)/operators.log" \
		--peer compute-sanitizer --peer-argument=--once python3 bench/python/ops.py
	python3 -B tests/tools/exactness.py $(BUILD)/operators.jsonl

bench-python: all
	python3 -B bench/throughput.py --tool $(BUILD)/bin/gpusan --peer compute-sanitizer transformer resnet generate

demo: packages all
	@examples/demo $(BUILD)

lint: configure
	@clang-format-14 --dry-run --Werror $(C_SOURCES)
	python3 -B tests/layers/check_layers.py src
	cmake/tidy $(BUILD) $(JOBS)
	ruff check --config .ci/ruff.toml $(PYTHON_SOURCES)
	ruff format --config .ci/ruff.toml --check $(PYTHON_SOURCES)
	mypy --strict $(filter-out tests/%,$(PYTHON_SOURCES))

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)"

package: all
	cmake/install-packages dpkg-dev file
	cd $(BUILD) && cpack

wheel:
	cmake/manylinux-wheel $(BUILD) $(JOBS) $(CMAKE_FLAGS)

clean:
	rm -rf $(BUILD) $(SANITIZED) $(AARCH64) $(BUILD)-fuzz $(BUILD)-threads
