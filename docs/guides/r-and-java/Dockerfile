FROM code-interpreter-v1
RUN apt-get update && apt-get install --yes --no-install-recommends r-cran-irkernel default-jdk-headless
RUN pip install jjava==1.0a8
