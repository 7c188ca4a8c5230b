#include <stdio.h>

void Fill(void);

int main(void) {
	Fill();
	puts("ready");
	return 0;
}
