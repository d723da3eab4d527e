"""What a plan is made of: values, functions, expressions and operators on rows."""
