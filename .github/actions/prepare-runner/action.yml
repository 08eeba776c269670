name: Prepare the runner
description: Gives one of GitHub's Ubuntu runners what scripts/in-debian needs, and room for the tests' data folders.
runs:
  using: composite
  steps:
    - name: Make room on the disk
      shell: bash
      run: sudo rm -rf /usr/local/lib/android /usr/local/.ghcup /usr/share/dotnet /usr/share/swift
    - name: Let bubblewrap make user namespaces
      shell: bash
      run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
    - uses: graalvm/setup-graalvm@v1
      with:
        distribution: mandrel
        java-version: "25"
        github-token: ${{ github.token }}
    - uses: mamba-org/setup-micromamba@v2
      with:
        micromamba-binary-path: ${{ runner.temp }}/micromamba/micromamba
        init-shell: none
    - name: Put micromamba on root's path
      shell: bash
      run: sudo install "$RUNNER_TEMP/micromamba/micromamba" /usr/bin/
