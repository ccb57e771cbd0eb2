package qupath.ext.cervipath.ui;

import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import javafx.application.Platform;
import javafx.beans.binding.Bindings;
import javafx.beans.value.ObservableValue;
import javafx.collections.FXCollections;
import javafx.geometry.Pos;
import javafx.scene.Node;
import javafx.scene.control.Button;
import javafx.scene.control.ButtonBar;
import javafx.scene.control.ButtonType;
import javafx.scene.control.ComboBox;
import javafx.scene.control.Hyperlink;
import javafx.scene.control.Label;
import javafx.scene.control.Labeled;
import javafx.scene.control.ListCell;
import javafx.scene.control.ListView;
import javafx.scene.control.MenuItem;
import javafx.scene.control.TextArea;
import javafx.scene.control.TextField;
import javafx.scene.control.TitledPane;
import javafx.scene.control.Tooltip;
import javafx.scene.input.Clipboard;
import javafx.scene.input.ClipboardContent;
import javafx.scene.input.KeyCode;
import javafx.scene.layout.HBox;
import javafx.scene.layout.Priority;
import javafx.scene.layout.Region;
import javafx.scene.layout.VBox;
import javafx.scene.shape.Circle;
import javafx.util.StringConverter;
import qupath.ext.cervipath.bridge.Text;
import qupath.fx.dialogs.Dialogs;
import qupath.lib.gui.tools.ColorToolsFX;

/** The pane's building blocks. A control's text key is its ID too, and {@code KEY.help} is its tooltip. */
final class Controls {

    private Controls() {}

    static Button button(String key, Runnable action) {
        var button = named(new Button(), key);
        button.setOnAction(event -> action.run());
        return button;
    }

    static Hyperlink link(String key, Runnable action) {
        var link = named(new Hyperlink(), key);
        link.setOnAction(event -> {
            link.setVisited(false);
            action.run();
        });
        return link;
    }

    static MenuItem item(String text, Runnable action) {
        var item = new MenuItem(text);
        item.setOnAction(event -> action.run());
        return item;
    }

    static <T extends Labeled> T named(T control, String key) {
        control.setId(key.replace('.', '-'));
        control.setText(Text.of(key));
        control.setTooltip(tooltip(Text.of(key + ".help")));
        control.setMinWidth(Region.USE_PREF_SIZE);
        return control;
    }

    static void style(Region root) {
        root.getStylesheets().add(Controls.class.getResource("pane.css").toExternalForm());
        root.getStyleClass().add("cervipath");
    }

    static TextArea area(String key, int rows) {
        var area = new TextArea();
        area.setId(key.replace('.', '-'));
        area.setPromptText(Text.of(key));
        area.setPrefRowCount(rows);
        area.setWrapText(true);
        area.setMinHeight(Region.USE_PREF_SIZE);
        return area;
    }

    /** A choice that may be left open. Its text has a place for the value. */
    static ComboBox<String> optional(String key, List<String> values, String value) {
        var box = choice(key, Stream.concat(Stream.of(""), values.stream()).toList(), each -> Text.of(key, each.isEmpty() ? "–" : each));
        box.setValue(Objects.requireNonNullElse(value, ""));
        return box;
    }

    /** Null if it is left open. */
    static String chosen(ComboBox<String> box) {
        return box.getValue() == null || box.getValue().isEmpty() ? null : box.getValue();
    }

    /** A field with suggestions. Its editor has the text. */
    static ComboBox<String> suggesting(String key, List<String> suggestions, String text) {
        var box = wide(new ComboBox<>(FXCollections.observableArrayList(suggestions)));
        box.setId(key.replace('.', '-'));
        box.setEditable(true);
        box.setPromptText(Text.of(key));
        box.setPrefWidth(100);
        box.setValue(text);
        box.getEditor().setText(text);
        return box;
    }

    static void copy(String text) {
        var content = new ClipboardContent();
        content.putString(text);
        Clipboard.getSystemClipboard().setContent(content);
    }

    static Tooltip tooltip(String text) {
        var tooltip = new Tooltip(text);
        tooltip.setWrapText(true);
        tooltip.setMaxWidth(420);
        return tooltip;
    }

    static Label wrapped(String text, String style) {
        var label = new Label(text);
        label.setWrapText(true);
        label.setMinHeight(Region.USE_PREF_SIZE);
        label.setMnemonicParsing(false);
        label.setId(style);
        label.getStyleClass().add(style);
        return label;
    }

    static Circle dot(int color) {
        var dot = new Circle(5, ColorToolsFX.getCachedColor(color));
        dot.getStyleClass().add("dot");
        return dot;
    }

    static <T extends Region> T wide(T region) {
        region.setMaxWidth(Double.MAX_VALUE);
        HBox.setHgrow(region, Priority.ALWAYS);
        return region;
    }

    static HBox row(Node... children) {
        var row = new HBox(6, children);
        row.setAlignment(Pos.CENTER_LEFT);
        return row;
    }

    static VBox column(String style, Node... children) {
        var column = new VBox(6, children);
        column.getStyleClass().add(style);
        return column;
    }

    static TitledPane section(String key, Node... children) {
        var section = new TitledPane(Text.of(key), column("step", children));
        section.setId(key);
        section.setAnimated(false);
        return section;
    }

    /** A list that grows with its items up to a few rows, and acts on one that is clicked or reached by key. */
    static <T> ListView<T> list(String id, int mostRows, Function<T, Node> view, Consumer<T> onChoice) {
        var list = viewedList(id, 24, view);
        list.prefHeightProperty()
                .bind(Bindings.min(mostRows, Bindings.size(list.getItems()))
                        .multiply(24)
                        .add(4));
        list.setMinHeight(Region.USE_PREF_SIZE);
        Runnable choose = () ->
                Optional.ofNullable(list.getSelectionModel().getSelectedItem()).ifPresent(onChoice);
        list.setOnMouseClicked(event -> choose.run());
        list.setOnKeyReleased(event -> {
            if (event.getCode().isNavigationKey() || event.getCode() == KeyCode.ENTER) {
                choose.run();
            }
        });
        showWhen(list, Bindings.isNotEmpty(list.getItems()));
        return list;
    }

    /** A list that takes the height that is left. */
    static <T> ListView<T> tallList(String id, int rowHeight, Function<T, Node> view) {
        var list = viewedList(id, rowHeight, view);
        list.setPrefHeight(0);
        list.setMinHeight(2 * rowHeight + 4);
        VBox.setVgrow(list, Priority.ALWAYS);
        return list;
    }

    private static <T> ListView<T> viewedList(String id, int rowHeight, Function<T, Node> view) {
        var list = new ListView<T>();
        list.setId(id);
        list.setFixedCellSize(rowHeight);
        list.setCellFactory(owner -> new ListCell<>() {
            @Override
            protected void updateItem(T item, boolean empty) {
                super.updateItem(item, empty);
                setPrefWidth(0);
                setGraphic(empty ? null : view.apply(item));
            }
        });
        return list;
    }

    static Node twoLines(Node first, String second) {
        var below = new Label(second);
        below.getStyleClass().add("hint");
        var both = wide(new VBox(first, below));
        both.setMinWidth(0);
        both.setAlignment(Pos.CENTER_LEFT);
        return both;
    }

    static TextField field(String key) {
        var field = wide(new TextField());
        field.setId(key.replace('.', '-'));
        field.setPromptText(Text.of(key));
        field.setPrefColumnCount(7);
        return field;
    }

    static <T> ComboBox<T> choice(String key, List<T> options, Function<T, String> words) {
        var box = wide(new ComboBox<>(FXCollections.observableArrayList(options)));
        box.setId(key.replace('.', '-'));
        box.setTooltip(tooltip(Text.of(key + ".help")));
        box.setPrefWidth(80);
        box.setConverter(new StringConverter<>() {
            @Override
            public String toString(T option) {
                return option == null ? "" : words.apply(option);
            }

            @Override
            public T fromString(String text) {
                throw new UnsupportedOperationException();
            }
        });
        return box;
    }

    /** Whether the user chooses that button and not Cancel. */
    static boolean confirms(String question, Node content, ButtonType yes) {
        var dialog = Dialogs.builder().title(Text.of("name")).headerText(question).content(content);
        if (yes.getButtonData() == ButtonBar.ButtonData.OTHER) {
            // It may come up while the user is typing, and a space would press the button that has the focus.
            Platform.runLater(content::requestFocus);
        }
        return dialog.buttons(yes, ButtonType.CANCEL).prefWidth(560).showAndWait().orElse(null) == yes;
    }

    /** One line of a list. */
    static Node line(int color, String text, String aside) {
        var right = new Label(aside);
        right.setMinWidth(Region.USE_PREF_SIZE);
        return row(dot(color), wide(new Label(text)), right);
    }

    static void showWhen(Node node, ObservableValue<Boolean> condition) {
        node.visibleProperty().bind(condition);
        node.managedProperty().bind(condition);
    }
}
