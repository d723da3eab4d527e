"""`benchmarks/tck.py` must fail a scenario for any one thing that is wrong with it."""

import json
import subprocess
import sys
from pathlib import Path

RUNNER = Path(__file__).parents[4] / "benchmarks/tck.py"

FEATURE = '''
Feature: Own
  Scenario Outline: rows, <name>
    Given an empty graph
    When executing query:
      """
      UNWIND [1, 2] AS i CREATE p = (:A {i: i})-[:R]->() RETURN i, p
      """
    Then the result should be, in order:
      | <column> | p                       |
      | <first>  | <(:A {i: 1})<edge>()>   |
      | <second> | <(:A {i: 2})-[:R]->()>  |
    And the side effects should be:
      | +nodes         | 4            |
      | +relationships | 2            |
      | +labels        | 1            |
      | +properties    | <properties> |

    Examples:
      | name      | column | first | second | edge    | properties |
      | right     | i      | 1     | 2      | -[:R]-> | 2          |
      | column    | j      | 1     | 2      | -[:R]-> | 2          |
      | value     | i      | 2     | 1      | -[:R]-> | 2          |
      | float     | i      | 1.0   | 2      | -[:R]-> | 2          |
      | boolean   | i      | true  | 2      | -[:R]-> | 2          |
      | direction | i      | 1     | 2      | <-[:R]- | 2          |
      | effects   | i      | 1     | 2      | -[:R]-> | 0          |

  Scenario Outline: order, <name>
    Given any graph
    When executing query: UNWIND [2, 1] AS i RETURN i
    Then the result should be, <order>:
      | i |
      | 1 |
      | 2 |

    Examples:
      | name   | order        |
      | right  | in any order |
      | sorted | in order     |

  Scenario Outline: errors, <name>
    Given any graph
    When executing query: RETURN <value>
    Then a <kind> should be raised at <phase>: <detail>

    Examples:
      | name   | value | kind        | phase        | detail            |
      | right  | x     | SyntaxError | compile time | UndefinedVariable |
      | kind   | x     | TypeError   | compile time | UndefinedVariable |
      | phase  | x     | SyntaxError | runtime      | UndefinedVariable |
      | detail | x     | SyntaxError | compile time | UnknownFunction   |
      | none   | 1     | SyntaxError | any time     | *                 |
'''


def test_only_the_right_scenarios_pass(tmp_path):
    (tmp_path / "Own.feature").write_text(FEATURE)
    lines = subprocess.check_output([sys.executable, RUNNER, tmp_path], text=True).splitlines()
    assert json.loads(lines[-1]) == {"scenarios": 14, "passed": 3}
    assert not [line for line in lines if ", right" in line]
