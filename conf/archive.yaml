out: output/archive # a new folder
release: null # the reference release
# The compose services whose images are saved. These six and verify have one image each.
services: [reproduce, molecule, bugs, repair, diagnosis, evidence, verify]
