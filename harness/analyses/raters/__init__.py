"""Which raters are a problem?"""
