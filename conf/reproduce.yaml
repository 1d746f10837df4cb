release: null # the reference release
k: null # each task's headline budget
