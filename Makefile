# `make` builds build/manifest-sync. docs/development.md describes the other targets.

VERSION = 0.1.0
BUILD = build

CFLAGS ?= -O2 -g
LIBRARIES = libgit2 libcurl yaml-0.1 jansson libcrypto libevent libevent_pthreads libsystemd
TEST_LIBRARIES = criterion libssl
WARNINGS = -Wall -Wextra -Wformat=2 -Wno-format-nonliteral -Wstrict-prototypes -Wvla
LIBRARY_FLAGS := $(shell pkg-config --cflags $(LIBRARIES) 2>/dev/null)
LANGUAGE = -std=gnu17 -D_GNU_SOURCE -I. -pthread $(LIBRARY_FLAGS)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(DEFINES) -ffile-prefix-map=$(CURDIR)=. -MMD -MP
LIBS := $(shell pkg-config --libs $(LIBRARIES) 2>/dev/null) -lm -pthread
TEST_LIBS = $(shell pkg-config --libs $(TEST_LIBRARIES))

HARDEN = -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection -fPIE
HARDEN_LINK = -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed
SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=undefined -fno-omit-frame-pointer

SOURCES := $(sort $(filter-out agent/main.c,$(shell find agent sync manifests -name '*.c')))
SUPPORT := $(filter-out %/sanitizers.c %_test.c,$(wildcard tests/support/*.c))
TESTS := $(sort $(shell find tests -name '*_test.c'))
E2E_TESTS = $(filter tests/e2e/%,$(TESTS))
UNIT_TESTS = $(filter-out tests/e2e/%,$(TESTS))

.PHONY: all libraries clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/manifest-sync

libraries:
	@tests/scripts/packages check $(LIBRARIES)

clean:
	rm -rf $(BUILD)

# The release build

$(BUILD)/manifest-sync: $(patsubst %.c,$(BUILD)/release/%.o,agent/main.c $(SOURCES))
	@echo "LINK  $@"
	@$(CC) $(CFLAGS) $(HARDEN_LINK) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/release/%.o: %.c | libraries
	@echo "CC    $@"
	@mkdir -p $(@D)
	@$(COMPILE) $(CPPFLAGS) $(HARDEN) $(CFLAGS) -c -o $@ $<

$(BUILD)/release/agent/version.o $(BUILD)/asan/agent/version.o: Makefile
%/agent/version.o: DEFINES = -DVERSION='"$(VERSION)"'

# The build that the tests run, under ASan and UBSan

ASAN = $(BUILD)/asan
ASAN_BASE = $(ASAN)/tests/support/sanitizers.o $(ASAN)/product.a
ASAN_TEST_BASE = $(ASAN)/support.a $(ASAN_BASE)
ASAN_LEVEL = -Og -g
$(ASAN)/tests/%.o: ASAN_LEVEL = -O0 -g1

$(ASAN)/%.o: %.c | libraries
	@echo "CC    $@"
	@mkdir -p $(@D)
	@$(COMPILE) -Werror $(SANITIZE) $(ASAN_LEVEL) -c -o $@ $<

# Archives let a test link only the modules that it uses.
$(ASAN)/product.a: $(SOURCES:%.c=$(ASAN)/%.o)
$(ASAN)/support.a: $(SUPPORT:%.c=$(ASAN)/%.o)
$(ASAN)/product.a $(ASAN)/support.a:
	@rm -f $@ && ar rcsT $@ $^

$(ASAN)/manifest-sync: $(ASAN)/agent/main.o $(ASAN_BASE)
	@echo "LINK  $@"
	@$(CC) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(LIBS)

define link_tests
@echo "LINK  $@"
@$(CC) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(LIBS) $(TEST_LIBS)
endef

$(ASAN)/tests/%_test: $(ASAN)/tests/%_test.o $(ASAN_TEST_BASE)
	$(link_tests)

$(ASAN)/unit-tests: $(UNIT_TESTS:%.c=$(ASAN)/%.o) $(ASAN_TEST_BASE)
	$(link_tests)

$(ASAN)/e2e-tests: $(E2E_TESTS:%.c=$(ASAN)/%.o) $(ASAN_TEST_BASE)
	$(link_tests)

-include $(shell find $(BUILD)/release $(ASAN) -name '*.d' 2>/dev/null)
