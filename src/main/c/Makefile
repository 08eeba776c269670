# Maven runs this with OUT inside its class folder, so both programs travel in the binary.
CFLAGS := -std=gnu17 -D_GNU_SOURCE -O2 -s -Wall -Wextra -Werror -fstack-protector-strong -D_FORTIFY_SOURCE=2

all: $(OUT)/libfirepit.so $(OUT)/agent

$(OUT)/libfirepit.so: $(wildcard host/*) Makefile
	mkdir -p "$(OUT)"
	$(CC) $(CFLAGS) -fPIC -shared -Wl,-z,now -I"$(JDK)/include" -I"$(JDK)/include/linux" -o "$@" host/*.c

$(OUT)/agent: $(wildcard agent/*) Makefile
	mkdir -p "$(OUT)"
	$(CC) $(CFLAGS) -static -pthread -Wl,--fatal-warnings -o "$@" agent/*.c
