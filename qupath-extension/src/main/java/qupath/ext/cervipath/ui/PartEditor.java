package qupath.ext.cervipath.ui;

import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import javafx.scene.control.CheckMenuItem;
import javafx.scene.control.ComboBox;
import javafx.scene.control.MenuButton;
import javafx.scene.control.MenuItem;
import javafx.scene.control.TextField;
import javafx.scene.layout.HBox;
import javafx.scene.layout.VBox;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.review.Diagnosis;
import qupath.ext.cervipath.core.review.Form;

/** One part of the specimen: its name, its slides, its diagnoses and any carcinoma's details. */
final class PartEditor {
    final VBox node;

    private final TextField name = Controls.field("sign.part.name");
    private final MenuButton slides = Controls.wide(Controls.named(new MenuButton(), "sign.part.slides"));
    private final ComboBox<String> diagnosis;
    private final MenuButton further = Controls.wide(Controls.named(new MenuButton(), "sign.further"));
    private final ComboBox<String> type;
    private final LengthField depth;
    private final ComboBox<String> invasion;
    private final HBox heading;
    private final VBox carcinoma;

    PartEditor(Form.Part part, List<String> slideNames, Runnable onChange, Consumer<PartEditor> onRemove) {
        Runnable changed = () -> {
            show();
            onChange.run();
        };
        name.setText(part.name());
        name.textProperty().subscribe(onChange);
        fill(slides, slideNames, part.slides(), changed);
        diagnosis = Controls.choice("sign.diagnosis", Diagnosis.finalNames(), each -> each);
        diagnosis.setPromptText(Text.of("sign.diagnosis"));
        diagnosis.setVisibleRowCount(diagnosis.getItems().size());
        diagnosis.setValue(part.diagnoses().stream().findFirst().orElse(null));
        diagnosis.valueProperty().subscribe(changed);
        fill(further, Diagnosis.finalNames(), part.diagnoses().stream().skip(1).toList(), changed);

        var stated = Objects.requireNonNullElse(part.carcinoma(), new Form.Carcinoma("", null, null));
        type = Controls.suggesting("sign.type", Diagnosis.carcinomaChoices("type"), stated.type());
        type.getEditor().textProperty().subscribe(onChange);
        depth = new LengthField("sign.depth", stated.depthMm(), onChange);
        invasion = Controls.optional(
                "sign.invasion", Diagnosis.carcinomaChoices("lymphovascular_invasion"), stated.lymphovascularInvasion());
        invasion.valueProperty().subscribe(onChange);

        heading = Controls.row(name, slides, Controls.link("sign.part.remove", () -> onRemove.accept(this)));
        carcinoma = Controls.column("carcinoma", type, Controls.row(depth.node, invasion));
        Stream.of(heading, carcinoma).forEach(each -> each.managedProperty().bind(each.visibleProperty()));
        node = Controls.column("part", heading, Controls.row(diagnosis, further), carcinoma);
        show();
    }

    /** A case's only part has no name, and all the slides. */
    void setAlone(boolean isAlone) {
        heading.setVisible(!isAlone);
    }

    Form.Part value() {
        var details = carcinoma.isVisible()
                ? new Form.Carcinoma(type.getEditor().getText().strip(), depth.value(), Controls.chosen(invasion))
                : null;
        return heading.isVisible()
                ? new Form.Part(name.getText().strip(), ticked(slides), diagnoses(), details)
                : new Form.Part("", List.of(), diagnoses(), details);
    }

    private List<String> diagnoses() {
        return Stream.concat(Stream.ofNullable(diagnosis.getValue()), ticked(further).stream()).distinct().toList();
    }

    private void show() {
        carcinoma.setVisible(diagnoses().stream().map(Diagnosis::named).anyMatch(Diagnosis::isCarcinoma));
        slides.setText(ticked(slides).isEmpty() ? Text.of("sign.part.slides") : String.join(", ", ticked(slides)));
        further.setText(ticked(further).isEmpty() ? Text.of("sign.further") : "+ " + String.join(" + ", ticked(further)));
    }

    private static void fill(MenuButton menu, List<String> all, List<String> ticked, Runnable onChange) {
        menu.setMnemonicParsing(false);
        menu.setMinWidth(0);
        menu.setPrefWidth(80);
        for (var text : all) {
            var item = new CheckMenuItem(text);
            item.setMnemonicParsing(false);
            item.setSelected(ticked.contains(text));
            item.selectedProperty().subscribe(onChange);
            menu.getItems().add(item);
        }
    }

    private static List<String> ticked(MenuButton menu) {
        return menu.getItems().stream().filter(item -> ((CheckMenuItem) item).isSelected()).map(MenuItem::getText).toList();
    }
}
