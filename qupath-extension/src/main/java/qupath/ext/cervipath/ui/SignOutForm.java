package qupath.ext.cervipath.ui;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import javafx.scene.Node;
import javafx.scene.control.ComboBox;
import javafx.scene.control.Hyperlink;
import javafx.scene.control.TextArea;
import javafx.scene.layout.HBox;
import javafx.scene.layout.VBox;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.review.Diagnosis;
import qupath.ext.cervipath.core.review.Form;

/** What the pathologist states of a case. Nothing in it is filled in from an automatic result. */
final class SignOutForm {
    final VBox node;

    private final List<String> slideNames;
    private final Runnable onChange;
    private final List<PartEditor> parts = new ArrayList<>();
    private final List<MarginEditor> margins = new ArrayList<>();
    private final Map<String, ComboBox<String>> items = new LinkedHashMap<>();
    private final VBox partRows = new VBox(10);
    private final VBox marginRows = new VBox(6);
    private final Hyperlink addPart = Controls.link("sign.part.add", this::addPart);
    private final TextArea comment = Controls.area("sign.comment", 3);

    SignOutForm(Form form, List<String> slideNames, Runnable onChange) {
        this.slideNames = slideNames;
        this.onChange = onChange;
        form.parts().forEach(this::add);
        var further = Controls.row();
        Diagnosis.items().forEach((item, values) -> {
            items.put(item, Controls.optional("sign." + item, values, form.items().get(item)));
            items.get(item).valueProperty().subscribe(onChange);
            further.getChildren().add(items.get(item));
        });
        var names = Diagnosis.marginChoices("margin");
        for (var name : names) {
            var stated = form.margins().stream().filter(each -> each.margin().equals(name)).toList();
            (stated.isEmpty() ? List.of(MarginEditor.unstated(name)) : stated).forEach(this::add);
        }
        comment.setText(form.comment());
        comment.textProperty().subscribe(onChange);
        node = Controls.column(
                "form",
                heading("sign.diagnoses", addPart),
                partRows,
                further,
                heading("sign.margins", Controls.link("sign.margin.add", () -> add(MarginEditor.unstated(names.getFirst())))),
                marginRows,
                heading("sign.comment.heading"),
                comment);
    }

    Form value(List<String> confirmed) {
        var stated = new LinkedHashMap<String, String>();
        items.forEach((item, box) -> stated.compute(item, (same, none) -> Controls.chosen(box)));
        return new Form(
                parts.stream().map(PartEditor::value).toList(),
                stated,
                margins.stream().flatMap(each -> each.value().stream()).toList(),
                confirmed,
                comment.getText());
    }

    static HBox heading(String key, Node... beside) {
        var row = Controls.row(Controls.wide(Controls.wrapped(Text.of(key), "decision")));
        row.getChildren().addAll(beside);
        return row;
    }

    private void addPart() {
        add(Form.EMPTY.parts().getFirst());
        onChange.run();
    }

    private void add(Form.Part part) {
        parts.add(new PartEditor(part, slideNames, onChange, removed -> {
            parts.remove(removed);
            showParts();
            onChange.run();
        }));
        showParts();
    }

    private void showParts() {
        parts.forEach(each -> each.setAlone(parts.size() == 1));
        partRows.getChildren().setAll(parts.stream().map(each -> each.node).toList());
        addPart.setVisible(parts.size() < slideNames.size());
    }

    private void add(Form.StatedMargin stated) {
        margins.add(new MarginEditor(stated, onChange));
        marginRows.getChildren().add(margins.getLast().node);
    }
}
