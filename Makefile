LIBRARIES = libgit2 libcurl yaml-0.1 jansson libcrypto libevent libevent_pthreads libsystemd
FLAGS = -std=gnu17 -D_GNU_SOURCE -I. -Wall -Wextra -pthread $(shell pkg-config --cflags $(LIBRARIES))
LDLIBS = $(shell pkg-config --libs $(LIBRARIES)) -lm -pthread
SANITIZE = -O1 -g -fsanitize=address,undefined -fno-omit-frame-pointer
SOURCES = $(filter-out agent/main.c,$(shell find agent sync manifests -name '*.c'))
SUPPORT = $(wildcard tests/support/*.c)

build/manifest-sync: build/release/agent/main.o $(SOURCES:%.c=build/release/%.o)
	$(CC) -o $@ $^ $(LDLIBS)

build/release/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -O2 -g -MMD -MP -c -o $@ $<

build/asan/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FLAGS) $(SANITIZE) -MMD -MP -c -o $@ $<

build/asan/all.a: $(SOURCES:%.c=build/asan/%.o) $(SUPPORT:%.c=build/asan/%.o)
	rm -f $@ && ar rcsT $@ $^

build/asan/tests/%_test: build/asan/tests/%_test.o build/asan/all.a
	$(CC) $(SANITIZE) -o $@ $^ $(LDLIBS) -lcriterion

.SECONDARY:
-include $(shell find build -name '*.d' 2>/dev/null)
