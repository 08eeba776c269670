/hello: /objects/main.o /objects/greeting.o
	gcc -o $@ $^

/objects/%.o: %.c
	echo compiling $<
	gcc -c -o $@ $<
