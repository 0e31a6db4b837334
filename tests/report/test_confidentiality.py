"""report.html is sent to others, so the source's directory and raw lines stay in the home."""

import sievework


def test_the_report_has_file_names_and_line_numbers_only(tmp_path):
    (directory := tmp_path / "customer-acme").mkdir()
    lines = ["size,color,y", *(f"{row % 7},{'ab'[row % 2]},{'pq'[row % 3 > 0]}" for row in range(300))]
    lines.insert(216, "3,a,p,card-4111111111111111,x")
    (directory / "sales.csv").write_text("\n".join(lines) + "\n")
    results = sievework.analyze(directory / "sales.csv", "y", ["clean"])
    report = results.save_report(tmp_path / "report.html").read_text()
    assert "customer-acme" not in report
    assert "card-4111" not in report
    assert "sievework run sales.csv" in report
    assert ">217<" in report
    assert "card-4111" in results.tables["rejected_rows"]["text"][0]
