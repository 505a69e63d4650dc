"""`tachograph init`: the files that a project needs in order to be measured."""
